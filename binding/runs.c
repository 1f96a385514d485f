/* Runs an instance again on arrays like its last ones. In Python, checking the feeds and making the
 * results would take longer than a small model does. */
#define NO_IMPORT_ARRAY
#include "binding.h"

enum { MOST_ARRAYS = 32 };
/* The items of a recipe, and of each of its ports. `like` is an array that lends its form. */
enum { START, INSTANCE, PAUSE, INPUTS, OUTPUTS };
enum { NAME, LIKE };

static PyObject *item_of(PyObject *ports, Py_ssize_t number, int item) {
    return PyTuple_GetItem(PyTuple_GetItem(ports, number), item);
}

static bool is_like(PyObject *feed, PyArrayObject *like) {
    PyArrayObject *array = (PyArrayObject *)feed;
    return feed && PyArray_CheckExact(feed) && PyArray_DESCR(array) == PyArray_DESCR(like) &&
           PyArray_ISCARRAY_RO(array) && PyArray_SAMESHAPE(array, like);
}

/* A tuple of the feeds and new results. It keeps them alive while other threads run. */
static PyObject *arrays_for(PyObject *inputs, PyObject *outputs, PyObject *feeds) {
    const Py_ssize_t fed = PyTuple_Size(inputs), count = fed + PyTuple_Size(outputs);
    const bool is_bare = !PyDict_CheckExact(feeds);
    if (count > MOST_ARRAYS || fed != (is_bare ? 1 : PyDict_Size(feeds))) return NULL;
    PyObject *arrays = PyTuple_New(count);
    for (Py_ssize_t i = 0; arrays && i < count; i++) {
        PyObject *array;
        if (i < fed) {
            array = is_bare ? feeds : PyDict_GetItem(feeds, item_of(inputs, i, NAME));
            array =
                is_like(array, (PyArrayObject *)item_of(inputs, i, LIKE)) ? Py_NewRef(array) : NULL;
        } else {
            PyArrayObject *like = (PyArrayObject *)item_of(outputs, i - fed, LIKE);
            array = PyArray_SimpleNewFromDescr(
                PyArray_NDIM(like), PyArray_DIMS(like),
                (PyArray_Descr *)Py_NewRef((PyObject *)PyArray_DESCR(like)));
        }
        if (array)
            PyTuple_SetItem(arrays, i, array);
        else
            Py_CLEAR(arrays);
    }
    return arrays;
}

static lite_status start(PyObject *recipe, PyObject *arrays) {
    __typeof__(lite_instance_start) *function = PyLong_AsVoidPtr(PyTuple_GetItem(recipe, START));
    lite_instance *instance = PyLong_AsVoidPtr(PyTuple_GetItem(recipe, INSTANCE));
    const uint64_t pause = (uint64_t)PyLong_AsLong(PyTuple_GetItem(recipe, PAUSE));
    void *pointers[MOST_ARRAYS];
    for (Py_ssize_t i = PyTuple_Size(arrays); i--;)
        pointers[i] = PyArray_DATA((PyArrayObject *)PyTuple_GetItem(arrays, i));
    PyThreadState *thread = PyEval_SaveThread();
    const lite_status status = function(instance, pointers, false, pause, NULL);
    PyEval_RestoreThread(thread);
    return status;
}

static PyObject *named_results(PyObject *outputs, PyObject *arrays) {
    const Py_ssize_t count = PyTuple_Size(outputs), fed = PyTuple_Size(arrays) - count;
    PyObject *results = PyDict_New();
    for (Py_ssize_t i = 0; results && i < count; i++)
        if (PyDict_SetItem(results, item_of(outputs, i, NAME), PyTuple_GetItem(arrays, fed + i)))
            Py_CLEAR(results);
    return results;
}

PyObject *try_repeat(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    (void)count;
    PyObject *recipe = arguments[0], *outputs = PyTuple_GetItem(recipe, OUTPUTS);
    PyObject *arrays = arrays_for(PyTuple_GetItem(recipe, INPUTS), outputs, arguments[1]);
    if (!arrays) {
        PyErr_Clear();
        Py_RETURN_NONE;
    }
    const lite_status status = start(recipe, arrays);
    PyObject *outcome =
        status ? Py_BuildValue("iO", status, arrays) : named_results(outputs, arrays);
    Py_DECREF(arrays);
    return outcome;
}
