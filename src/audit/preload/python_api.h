// The few functions of CPython that the adapter uses. They are the same from 3.8 on, and declaring
// them here lets one library serve every version, with no Python needed to build it.
#pragma once

#include "interpose.h"

#include <sys/types.h>

typedef struct py_object py_object;

struct py_slot {
    int slot;
    void* function;
};

struct py_type_spec {
    const char* name;
    int basic_size;
    int item_size;
    unsigned flags;
    struct py_slot* slots;
};

struct py_method {
    const char* name;
    py_object* (*function)(py_object* self, py_object* arguments);
    int flags;
    const char* documentation;
};

enum { PY_TAKES_NO_ARGUMENTS = 4 };
enum { PY_SLOT_SUBSCRIPT = 5, PY_SLOT_ITER = 62, PY_SLOT_METHODS = 64, PY_DEFAULT_FLAGS = 1 << 18 };
enum { PY_FILE_INPUT = 257, PY_EVAL_INPUT = 258 };

IF_PRESENT py_object PyDict_Type;
IF_PRESENT py_object* PyExc_KeyError;

/// New in 3.8, which is how older versions are told apart.
IF_PRESENT void PySys_AddAuditHook(void);
IF_PRESENT void* PyGILState_GetThisThreadState(void);
IF_PRESENT void Py_IncRef(py_object*);
IF_PRESENT void Py_DecRef(py_object*);
IF_PRESENT py_object* Py_CompileString(const char*, const char*, int);
IF_PRESENT char* PyBytes_AsString(py_object*);
IF_PRESENT ssize_t PyBytes_Size(py_object*);
IF_PRESENT py_object* PyDict_GetItemString(py_object*, const char*);
IF_PRESENT py_object* PyDict_GetItemWithError(py_object*, py_object*);
IF_PRESENT py_object* PyDict_Items(py_object*);
IF_PRESENT py_object* PyDict_Keys(py_object*);
IF_PRESENT void PyErr_Clear(void);
IF_PRESENT py_object* PyErr_Occurred(void);
IF_PRESENT void PyErr_SetObject(py_object*, py_object*);
IF_PRESENT py_object* PyEval_GetFrame(void);
/// New in 3.9. Unlike the attribute f_code, it raises no audit event.
IF_PRESENT py_object* PyFrame_GetCode(py_object*);
IF_PRESENT int PyFrame_GetLineNumber(py_object*);
IF_PRESENT py_object* PyImport_GetModuleDict(void);
IF_PRESENT py_object* PyImport_ImportModule(const char*);
IF_PRESENT long PyLong_AsLong(py_object*);
IF_PRESENT py_object* PyObject_CallFunctionObjArgs(py_object*, ...);
IF_PRESENT py_object* PyObject_GetAttrString(py_object*, const char*);
IF_PRESENT py_object* PyObject_GetIter(py_object*);
IF_PRESENT int PyObject_SetAttrString(py_object*, const char*, py_object*);
IF_PRESENT int PySet_Discard(py_object*, py_object*);
IF_PRESENT py_object* PySet_New(py_object*);
IF_PRESENT py_object* PyTuple_GetItem(py_object*, ssize_t);
IF_PRESENT py_object* PyTuple_Pack(ssize_t, ...);
IF_PRESENT ssize_t PyTuple_Size(py_object*);
IF_PRESENT py_object* PyType_FromSpecWithBases(struct py_type_spec*, py_object*);
IF_PRESENT int PyUnicode_CompareWithASCIIString(py_object*, const char*);
IF_PRESENT py_object* PyUnicode_EncodeFSDefault(py_object*);
IF_PRESENT int PyObject_IsInstance(py_object*, py_object*);
IF_PRESENT py_object PyUnicode_Type;

static inline void py_release(py_object** object) { Py_DecRef(*object); }

/// Declares a variable that owns a reference, or is null, until its block ends.
#define OWNED __attribute__((cleanup(py_release))) py_object*
