// The few calls of CPython's stable ABI that the launcher needs, declared here so that building
// it takes no Python headers. The interpreter that loads the library supplies them.
#pragma once

#include <memory>
#include <sys/types.h>

#pragma GCC visibility push(default)
extern "C" {

struct PyObject {
  ssize_t references;
  PyObject *type;
};
struct PyThreadState;

struct PyMethodDef {
  const char *name;
  void *function;
  int flags;
  const char *doc;
};
enum { METH_VARARGS = 1, METH_KEYWORDS = 2, METH_NOARGS = 4, METH_O = 8, METH_FASTCALL = 128 };

struct Py_buffer {
  void *bytes;
  PyObject *owner;
  ssize_t size_bytes, item_bytes;
  int read_only, dimensions;
  void *format, *shape, *strides, *suboffsets, *internal;
};

extern PyObject *PyExc_RuntimeError, *PyExc_TypeError;
extern PyObject PyComplex_Type, PyFloat_Type, PyLong_Type, PyBool_Type;

PyObject *PyCFunction_NewEx(PyMethodDef *, PyObject *self, PyObject *module);
int PyArg_ParseTupleAndKeywords(PyObject *, PyObject *, const char *, const char *const *, ...);
PyObject *Py_BuildValue(const char *, ...);
void Py_DecRef(PyObject *);
void Py_IncRef(PyObject *);
void PyBuffer_Release(Py_buffer *);
char *PyBytes_AsString(PyObject *);
double PyComplex_ImagAsDouble(PyObject *);
double PyComplex_RealAsDouble(PyObject *);
void PyErr_Clear();
PyObject *PyErr_Format(PyObject *type, const char *, ...);
PyObject *PyErr_Occurred();
PyThreadState *PyEval_SaveThread();
void PyEval_RestoreThread(PyThreadState *);
int PyList_Append(PyObject *, PyObject *);
PyObject *PyList_New(ssize_t);
long long PyLong_AsLongLongAndOverflow(PyObject *, int *overflow);
unsigned long long PyLong_AsUnsignedLongLong(PyObject *);
void *PyLong_AsVoidPtr(PyObject *);
PyObject *PyObject_CallFunctionObjArgs(PyObject *, ...);
PyObject *PyObject_CallMethodObjArgs(PyObject *, PyObject *name, ...);
PyObject *PyObject_GetAttr(PyObject *, PyObject *name);
int PyObject_GetBuffer(PyObject *, Py_buffer *, int flags);
PyObject *PyObject_GetItem(PyObject *, PyObject *key);
int PyObject_IsInstance(PyObject *, PyObject *type);
int PyObject_IsTrue(PyObject *);
int PyObject_SetAttr(PyObject *, PyObject *name, PyObject *value);
PyObject *PySequence_Tuple(PyObject *);
int PySet_Contains(PyObject *, PyObject *key);
PyObject *PyTuple_GetItem(PyObject *, ssize_t);
ssize_t PyTuple_Size(PyObject *);
int PyType_IsSubtype(PyObject *, PyObject *base);
PyObject *PyUnicode_InternFromString(const char *);
PyObject *PyWeakref_GetObject(PyObject *);
PyObject *PyWeakref_NewRef(PyObject *, PyObject *callback);
}
#pragma GCC visibility pop

namespace sycl_bench {

// Thrown once a Python error is set.
struct PythonError {};

struct DropReference {
  void operator()(PyObject *object) const { Py_DecRef(object); }
};
using Reference = std::unique_ptr<PyObject, DropReference>;

// Takes over what a call returned.
inline Reference owned(PyObject *result) {
  if (!result)
    throw PythonError{};
  return Reference(result);
}

inline Reference shared(PyObject *object) {
  Py_IncRef(object);
  return Reference(object);
}

#define PYTHON_NAME(text)                                                                          \
  [] {                                                                                             \
    static PyObject *const name = PyUnicode_InternFromString(text);                                \
    return name;                                                                                   \
  }()

inline Reference attribute(PyObject *object, PyObject *name) {
  return owned(PyObject_GetAttr(object, name));
}

inline void set_attribute(PyObject *object, PyObject *name, PyObject *value) {
  if (PyObject_SetAttr(object, name, value) != 0)
    throw PythonError{};
}

template <class... Objects>
Reference call_method(PyObject *object, PyObject *name, Objects... arguments) {
  return owned(PyObject_CallMethodObjArgs(object, name, arguments..., nullptr));
}

} // namespace sycl_bench
