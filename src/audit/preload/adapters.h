// What the library knows of particular runtimes and test runners. Each needs audit_log().
#pragma once

#include <stdbool.h>

// These return false if the process is not theirs. One that is, and cannot be followed, they note.
bool bash_start(char** argv);
bool dash_start(const char* executable, char** argv);
bool python_start(const char* executable);
bool node_start(void);

/// Notes this shell as unobserved, and from now on the names that its scripts mention.
void note_unobserved_shell(char** argv, const char* reason);

/// Offers a call of getenv. True if it may be part of a copy, and is now Node's to note.
bool node_takes(const char* name);
/// Notes the calls that node_takes still holds back.
void node_settle(void);

/// The process asked getenv for this name.
void runners_saw_read(const char* name);
/// The process set this variable, or with a null value, unset it.
void runners_saw_change(const char* name, const char* value);
