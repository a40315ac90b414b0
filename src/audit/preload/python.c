// os.environ keeps its variables in the dict posix.environ. Before os is imported, this adapter
// puts a subclass of dict there that notes look-ups. It is all C, so it adds no frame to any
// traceback.
#include "adapters.h"
#include "process.h"
#include "python_api.h"
#include "text.h"

#include <signal.h>

static bool waiting;
static py_object* variables;

/// The last iteration over the variables: the code that made it, and the keys not yet looked up.
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    py_object* code;
    uint32_t line;
    py_object* keys;
} iteration;

/// The nearest frame outside os, os.path and os.environ's own methods. It owns its references.
struct reader {
    py_object* frame;
    py_object* code;
    py_object* file;
    bool popping; ///< It called os.environ.pop.
    struct place place;
};

static void release_reader(struct reader* reader) {
    Py_DecRef(reader->frame);
    Py_DecRef(reader->code);
    Py_DecRef(reader->file);
    PyErr_Clear();
}

static py_object* attribute(py_object* object, const char* name) {
    py_object* value = object ? PyObject_GetAttrString(object, name) : NULL;
    PyErr_Clear();
    return value;
}

static bool is_text(py_object* object, const char* text) {
    return object && PyObject_IsInstance(object, &PyUnicode_Type) == 1 &&
           PyUnicode_CompareWithASCIIString(object, text) == 0;
}

static bool is_plumbing(const char* file) {
    static const char* const files[] = {"<frozen os>",         "<frozen _collections_abc>",
                                        "<frozen posixpath>",  "os.py",
                                        "_collections_abc.py", "posixpath.py"};
    for (size_t i = 0; i < COUNT(files); i++) {
        if (equal(base_name(file), files[i])) {
            return true;
        }
    }
    return false;
}

static struct reader find_reader(void) {
    struct reader reader = {.frame = PyEval_GetFrame()};
    Py_IncRef(reader.frame);
    while (reader.frame) {
        reader.code =
            PyFrame_GetCode ? PyFrame_GetCode(reader.frame) : attribute(reader.frame, "f_code");
        OWNED name = attribute(reader.code, "co_filename");
        reader.file = name ? PyUnicode_EncodeFSDefault(name) : NULL;
        PyErr_Clear();
        const char* file = reader.file ? PyBytes_AsString(reader.file) : NULL;
        if (!file || !is_plumbing(file)) {
            reader.place = (struct place){file, (uint32_t)PyFrame_GetLineNumber(reader.frame)};
            break;
        }
        OWNED function = attribute(reader.code, "co_name");
        struct reader next = {.frame = attribute(reader.frame, "f_back"),
                              .popping = is_text(function, "pop")};
        release_reader(&reader);
        reader = next;
        // The outermost frame's f_back is None.
        OWNED line = attribute(reader.frame, "f_lasti");
        if (!line) {
            release_reader(&reader);
            return (struct reader){0};
        }
    }
    return reader;
}

/// Whether `code` has among its constants the text `name`, or the object `inner`.
static bool has_constant(py_object* code, const char* name, const py_object* inner) {
    OWNED constants = attribute(code, "co_consts");
    for (ssize_t i = 0; constants && i < PyTuple_Size(constants); i++) {
        py_object* constant = PyTuple_GetItem(constants, i);
        if (constant == inner || (name && is_text(constant, name))) {
            return true;
        }
    }
    return false;
}

/// A copy looks each key up once, in the code that iterated or in a comprehension inside that.
/// Code that goes on to name a variable outright is reading it.
static bool is_part_of_copy(const struct reader* reader, py_object* key, const char* name) {
    return iteration.keys && reader->code &&
           (reader->code == iteration.code || has_constant(iteration.code, NULL, reader->code)) &&
           PySet_Discard(iteration.keys, key) == 1 &&
           (reader->place.line == iteration.line || !has_constant(reader->code, name, NULL));
}

static py_object* bytecode_of(const char* source, int kind) {
    OWNED code = Py_CompileString(source, "<belljar>", kind);
    return attribute(code, "co_code");
}

/// The instruction that drops a value. Its number changes between versions, so the compiler is
/// asked: it stands in a statement where the same expression alone has its last instruction.
static int drop_instruction(void) {
    static int found = -1;
    if (found < 0) {
        OWNED expression = bytecode_of("x", PY_EVAL_INPUT);
        OWNED statement = bytecode_of("x", PY_FILE_INPUT);
        if (expression && statement) {
            found = (unsigned char)PyBytes_AsString(statement)[PyBytes_Size(expression) - 2];
        }
    }
    return found;
}

static bool drops_result(const struct reader* reader) {
    OWNED bytecode = attribute(reader->code, "co_code");
    OWNED offset = attribute(reader->frame, "f_lasti");
    if (!bytecode || !offset) {
        return false;
    }
    const unsigned char* instructions = (const unsigned char*)PyBytes_AsString(bytecode);
    ssize_t next = PyLong_AsLong(offset) + 2;
    // Zeros are the call's inline caches.
    while (next < PyBytes_Size(bytecode) && instructions[next] == 0) {
        next += 2;
    }
    return next < PyBytes_Size(bytecode) && instructions[next] == drop_instruction();
}

/// monkeypatch looks at the old value only to put it back, and a bare pop() only to remove it.
static bool is_taking_over(const struct reader* reader) {
    return (reader->place.file && ends_with(reader->place.file, "/_pytest/monkeypatch.py")) ||
           (reader->popping && drops_result(reader));
}

static bool is_plugin(const struct reader* reader) {
    return reader->place.file && is_belljars(reader->place.file);
}

static void note_look_up(py_object* key, py_object* value) {
    const char* name = PyBytes_AsString(key);
    const char* text = name && value ? PyBytes_AsString(value) : NULL;
    PyErr_Clear();
    if (!name || !is_wanted(name)) {
        return;
    }
    struct reader reader = find_reader();
    if (is_plugin(&reader)) {
        // belljar's own doing is not the command's.
    } else if (is_taking_over(&reader)) {
        note_cleared(name);
    } else if (is_part_of_copy(&reader, key, name)) {
        note_copy(&reader.place);
    } else {
        note_read(name, text, &reader.place);
    }
    release_reader(&reader);
}

static py_object* subscript(py_object* self, py_object* key) {
    py_object* value = PyDict_GetItemWithError(self, key);
    if (PyErr_Occurred()) {
        return NULL;
    }
    Py_IncRef(value);
    if (self == variables) {
        note_look_up(key, value);
    }
    if (!value) {
        PyErr_SetObject(PyExc_KeyError, key);
    }
    return value;
}

static py_object* iterate(py_object* self) {
    OWNED keys = PyDict_Keys(self);
    if (keys && self == variables) {
        struct reader reader = find_reader();
        Py_DecRef(iteration.code);
        Py_DecRef(iteration.keys);
        Py_IncRef(reader.code);
        iteration.code = reader.code;
        iteration.line = reader.place.line;
        iteration.keys = PySet_New(keys);
        // Even the names alone tell the program which variables are set.
        if (!is_plugin(&reader)) {
            note_copy(&reader.place);
        }
        release_reader(&reader);
    }
    return keys ? PyObject_GetIter(keys) : NULL;
}

/// pickle and copy get a plain dict, as they would without the audit.
static py_object* reduce(py_object* self, py_object* unused) {
    (void)unused;
    struct reader reader = find_reader();
    note_copy(&reader.place);
    release_reader(&reader);
    OWNED items = PyDict_Items(self);
    OWNED arguments = items ? PyTuple_Pack(1, items) : NULL;
    return arguments ? PyTuple_Pack(2, &PyDict_Type, arguments) : NULL;
}

static bool install(void) {
    static struct py_method methods[] = {{"__reduce__", reduce, PY_TAKES_NO_ARGUMENTS, NULL}, {0}};
    static struct py_slot slots[] = {
        {PY_SLOT_SUBSCRIPT, subscript}, {PY_SLOT_ITER, iterate}, {PY_SLOT_METHODS, methods}, {0}};
    static struct py_type_spec spec = {"builtins.dict", 0, 0, PY_DEFAULT_FLAGS, slots};
    if (PyDict_GetItemString(PyImport_GetModuleDict(), "os")) {
        return false;
    }
    OWNED posix = PyImport_ImportModule("posix");
    OWNED plain = attribute(posix, "environ");
    OWNED bases = plain ? PyTuple_Pack(1, &PyDict_Type) : NULL;
    OWNED type = bases ? PyType_FromSpecWithBases(&spec, bases) : NULL;
    variables = type ? PyObject_CallFunctionObjArgs(type, plain, NULL) : NULL;
    bool done = variables && PyObject_SetAttrString(posix, "environ", variables) == 0;
    PyErr_Clear();
    return done;
}

/// Python ignores SIGPIPE once it can run code, and before it imports site and with that os.
INTERPOSED int sigaction(int signal, const struct sigaction* action, struct sigaction* old) {
    if (waiting && signal == SIGPIPE && action && PyGILState_GetThisThreadState()) {
        waiting = false;
        if (!install()) {
            note_unobserved(NULL, "this build of Python failed the audit's self-check");
        }
    }
    return NEXT(sigaction)(signal, action, old);
}

bool python_start(const char* executable) {
    if (!PyImport_ImportModule) {
        return false;
    }
    if (!find(executable, "python")) {
        note_unobserved(NULL, "it embeds Python");
    } else if (!PySys_AddAuditHook) {
        note_unobserved(NULL, "Python is older than 3.8");
    } else {
        waiting = true;
    }
    return true;
}
