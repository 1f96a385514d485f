/* Hands NumPy arrays to the copy engine. cffi would take a microsecond to find their addresses,
 * which is longer than a small permute. The engine is reached through an address from cffi. */
#include "binding.h"

static __typeof__(lite_copy) *copy_engine;
static PyObject *check_status;

/* The views of a copy, with the source's axes in the destination's order. */
typedef struct {
    int rank;
    npy_intp shape[LITE_MAX_RANK], src_strides[LITE_MAX_RANK];
} source_view;

/* Fails unless `axes` is a tuple or list of plain integers that names each axis once. */
static bool view_through(PyArrayObject *source, PyObject *axes, source_view *view) {
    const bool is_tuple = PyTuple_CheckExact(axes);
    const int rank = view->rank = PyArray_NDIM(source);
    if (!(is_tuple || PyList_CheckExact(axes)) || Py_SIZE(axes) != rank) return false;
    uint64_t named = 0;
    for (int i = 0; i < rank; i++) {
        PyObject *item = is_tuple ? PyTuple_GetItem(axes, i) : PyList_GetItem(axes, i);
        int overflow;
        if (!PyLong_CheckExact(item)) return false;
        long axis = PyLong_AsLongAndOverflow(item, &overflow);
        if (axis < 0) axis += rank;
        if (overflow || axis < 0 || axis >= rank || named >> axis & 1) return false;
        named |= (uint64_t)1 << axis;
        view->shape[i] = PyArray_DIM(source, (int)axis);
        view->src_strides[i] = PyArray_STRIDE(source, (int)axis);
    }
    return true;
}

/* The destination's last axis may be the longer. */
static lite_status run(PyObject *context, PyArrayObject *source, const source_view *view,
                       PyArrayObject *destination) {
    const int last = view->rank - 1;
    npy_intp dst_strides[LITE_MAX_RANK]; /* another thread may reshape the array meanwhile */
    for (int i = 0; i <= last; i++) dst_strides[i] = PyArray_STRIDE(destination, i);
    const lite_copy_desc desc = {
        .rank = view->rank,
        .shape = (const size_t *)view->shape,
        .src_strides = view->src_strides,
        .dst_strides = dst_strides,
        .element_bytes = (size_t)PyArray_ITEMSIZE(source),
        .padding = last < 0 ? 0 : (size_t)(PyArray_DIM(destination, last) - view->shape[last]),
    };
    lite_context *handle = PyLong_AsVoidPtr(context);
    const void *src = PyArray_DATA(source);
    void *dst = PyArray_DATA(destination);
    PyThreadState *thread = PyEval_SaveThread();
    const lite_status status = copy_engine(handle, &desc, src, dst);
    PyEval_RestoreThread(thread);
    return status;
}

/* copy(context, source, axes, destination) -> status. The caller has checked all of them. */
static PyObject *copy(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    (void)count;
    PyArrayObject *source = (PyArrayObject *)arguments[1];
    source_view view;
    if (!view_through(source, arguments[2], &view))
        return PyErr_Format(PyExc_ValueError, "bad axes");
    return PyLong_FromLong(run(arguments[0], source, &view, (PyArrayObject *)arguments[3]));
}

static bool can_take(PyObject *out, PyArray_Descr *dtype, const source_view *view) {
    PyArrayObject *array = (PyArrayObject *)out;
    return PyArray_CheckExact(out) && PyArray_DESCR(array) == dtype && PyArray_ISWRITEABLE(array) &&
           PyArray_NDIM(array) == view->rank &&
           PyArray_CompareLists(PyArray_DIMS(array), view->shape, view->rank);
}

/* try_permute(context, x, axes, out) -> the result, or None for whatever needs a closer look. */
static PyObject *try_permute(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    (void)count;
    PyArrayObject *source = (PyArrayObject *)arguments[1];
    PyObject *out = arguments[3];
    source_view view;
    if (!PyArray_CheckExact(arguments[1]) || !view_through(source, arguments[2], &view))
        Py_RETURN_NONE;
    PyArray_Descr *dtype = PyArray_DESCR(source);
    if (PyDataType_REFCHK(dtype) || (out != Py_None && !can_take(out, dtype, &view)))
        Py_RETURN_NONE;
    if (out == Py_None)
        out = PyArray_SimpleNewFromDescr(view.rank, view.shape,
                                         (PyArray_Descr *)Py_NewRef((PyObject *)dtype));
    else
        Py_INCREF(out);
    const lite_status status =
        out ? run(arguments[0], source, &view, (PyArrayObject *)out) : LITE_OUT_OF_MEMORY;
    if (status == LITE_BIND_FAILED) {
        /* The copy was made, and the failure is reported only this once. */
        Py_XDECREF(PyObject_CallFunction(check_status, "i", status));
        if (PyErr_Occurred()) Py_CLEAR(out);
        return out;
    }
    if (status == LITE_OK) return out;
    Py_XDECREF(out);
    PyErr_Clear();
    Py_RETURN_NONE;
}

/* use_engine(the address of lite_copy, a function that reports a status) */
static PyObject *use_engine(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *address;
    if (!PyArg_ParseTuple(arguments, "OO", &address, &check_status)) return NULL;
    Py_INCREF(check_status);
    copy_engine = PyLong_AsVoidPtr(address);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"copy", (PyCFunction)(void (*)(void))copy, METH_FASTCALL, NULL},
    {"try_permute", (PyCFunction)(void (*)(void))try_permute, METH_FASTCALL, NULL},
    {"try_repeat", (PyCFunction)(void (*)(void))try_repeat, METH_FASTCALL, NULL},
    {"use_engine", use_engine, METH_VARARGS, NULL},
    {0},
};

PyMODINIT_FUNC PyInit__arrays(void) {
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "lite.core._arrays", .m_size = -1,
                                 .m_methods = functions};
    return PyArray_ImportNumPyAPI() < 0 ? NULL : PyModule_Create(&module);
}
