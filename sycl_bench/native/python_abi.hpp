// The few calls of CPython's stable ABI that the launcher needs, declared here so that building
// it takes no Python headers. The interpreter that loads the library supplies them.
#pragma once

#include <sys/types.h>

#pragma GCC visibility push(default)
extern "C" {

struct PyObject;
struct PyThreadState;

struct PyMethodDef {
  const char *name;
  void *function;
  int flags;
  const char *doc;
};
enum { METH_VARARGS = 1, METH_KEYWORDS = 2, METH_NOARGS = 4 };

extern PyObject *PyExc_RuntimeError, *PyExc_TypeError;

PyObject *PyCFunction_NewEx(PyMethodDef *, PyObject *self, PyObject *module);
int PyArg_ParseTupleAndKeywords(PyObject *, PyObject *, const char *, const char *const *, ...);
PyObject *Py_BuildValue(const char *, ...);
void Py_DecRef(PyObject *);
PyObject *PyErr_Format(PyObject *type, const char *, ...);
PyThreadState *PyEval_SaveThread();
void PyEval_RestoreThread(PyThreadState *);
void *PyLong_AsVoidPtr(PyObject *);
int PyObject_IsInstance(PyObject *, PyObject *type);
PyObject *PySequence_Tuple(PyObject *);
PyObject *PyTuple_GetItem(PyObject *, ssize_t);
ssize_t PyTuple_Size(PyObject *);
}
#pragma GCC visibility pop
