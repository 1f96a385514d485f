/* What the files of the module `_arrays` share. */
#pragma once

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL lite_numpy_api
#include <Python.h>
#include <numpy/arrayobject.h>

#include "lite_internal.h"

#include <stdbool.h>

/* try_repeat(recipe, feeds) -> the named results; None if it has not started; or else a status with
 * the feeds and results. instances.py writes the recipe. */
PyObject *try_repeat(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
