// bash looks every variable up with find_variable, which it exports for loadable builtins. Nothing
// else is called for a variable that is unset, so this adapter takes that function's place.
//
// Assignments and the shell's own business come through there too. To tell them from expansions, it
// has the running bash expand a canary in each way, and remembers where those calls came from.
#include "adapters.h"
#include "divert.h"
#include "interpose.h"
#include "process.h"
#include "text.h"

/// bash's SHELL_VAR, the same from 3.0 on.
struct variable {
    const char* name;
    const char* value;
    const char* export_text;
    void* dynamic_value;
    void* assign;
    int attributes;
    int context;
};

enum { EXPORTED = 0x1, ARRAY = 0x4 | 0x40, NAME_REFERENCE = 0x800, IMPORTED = 0x8000 };

IF_PRESENT struct variable* find_variable(const char*);
IF_PRESENT struct variable* find_variable_tempenv(const char*);
IF_PRESENT struct variable* find_variable_notempenv(const char*);
IF_PRESENT struct variable* find_variable_noref(const char*);
IF_PRESENT int expanding_redir, assigning_in_environment, executing_builtin;
IF_PRESENT const char* ifs_value;
IF_PRESENT const char* dist_version;
IF_PRESENT void* expand_string_unsplit(char*, int);
IF_PRESENT void* make_bare_word(const char*);
IF_PRESENT void* make_word_list(void*, void*);
IF_PRESENT void dispose_words(void*);
IF_PRESENT int test_command(int, char**);
IF_PRESENT int unset_builtin(void*);
IF_PRESENT const char* get_name_for_error(void);
IF_PRESENT int executing_line_number(void);

#define CANARY "belljar_canary"

struct call_sites {
    const void* addresses[16];
    size_t count;
    unsigned calls;
};

static struct call_sites expansions, unsets;
static struct call_sites* learning;
static bool calibrated;
static char** arguments;

static bool is_among(const struct call_sites* sites, const void* address) {
    for (size_t i = 0; i < sites->count; i++) {
        if (sites->addresses[i] == address) {
            return true;
        }
    }
    return false;
}

static struct variable* learn(const void* address) {
    // It is set, so that `bash -u` does not stop at it.
    static struct variable canary = {.name = CANARY, .value = "1"};
    learning->calls++;
    if (!is_among(learning, address) && learning->count < COUNT(learning->addresses)) {
        learning->addresses[learning->count++] = address;
    }
    return learning == &expansions ? &canary : NULL;
}

static void calibrate(void) {
    static const char* const forms[] = {"$" CANARY, "${" CANARY ":-}", "${#" CANARY "}",
                                        "${" CANARY "[0]}", "$((" CANARY "))"};
    bool all_seen = true;
    learning = &expansions;
    for (size_t i = 0; i < COUNT(forms); i++) {
        char form[32];
        put(form, forms[i]);
        expansions.calls = 0;
        dispose_words(expand_string_unsplit(form, 0));
        all_seen = all_seen && expansions.calls;
    }
    test_command(3, (char*[]){"test", "-v", CANARY, NULL});

    learning = &unsets;
    void* words = make_word_list(make_bare_word(CANARY), NULL);
    unset_builtin(words);
    dispose_words(words);
    learning = NULL;
    if (!all_seen) {
        note_unobserved_shell(arguments, "this build of bash failed the audit's self-check");
    }
}

/// bash makes these up if it does not inherit them, and does not export them.
static bool is_stand_in(const struct variable* variable) {
    return !(variable->attributes & EXPORTED) &&
           (equal(variable->name, "SHELL") || equal(variable->name, "TERM") ||
            equal(variable->name, "HOSTNAME"));
}

static void note_expansion(const char* name, const struct variable* variable) {
    const char* value = NULL;
    if (!variable) {
        const struct variable* reference = find_variable_noref(name);
        if (reference && (reference->attributes & NAME_REFERENCE) && reference->value) {
            name = reference->value;
        }
    } else if ((variable->attributes & (IMPORTED | ARRAY)) == IMPORTED) {
        name = variable->name;
        value = variable->value;
    } else if (variable->context != 0 || (variable->value && !is_stand_in(variable))) {
        return;
    }
    if (is_wanted(name)) {
        struct place place = {get_name_for_error(), (uint32_t)executing_line_number()};
        note_read(name, value, &place);
    }
}

static struct variable* look_up(const char* name) {
    const void* caller = __builtin_return_address(0);
    if (learning && equal(name, CANARY)) {
        return learn(caller);
    }
    // Once IFS is set up, bash can expand words and has yet to run any command.
    if (!calibrated && ifs_value) {
        calibrated = true;
        calibrate();
    }
    // What find_variable itself does.
    bool temporary = !expanding_redir && (assigning_in_environment || executing_builtin);
    struct variable* variable = (temporary ? find_variable_tempenv : find_variable_notempenv)(name);
    if (learning) {
        return variable;
    }
    if (is_among(&expansions, caller)) {
        note_expansion(name, variable);
    } else if (is_among(&unsets, caller) && (!variable || variable->context == 0)) {
        note_cleared(name);
    }
    return variable;
}

bool bash_start(char** argv) {
    if (!find_variable || !&dist_version) {
        return false;
    }
    arguments = argv;
    bool complete = find_variable_tempenv && find_variable_notempenv && find_variable_noref &&
                    &expanding_redir && &assigning_in_environment && &executing_builtin &&
                    &ifs_value && expand_string_unsplit && make_bare_word && make_word_list &&
                    dispose_words && test_command && unset_builtin && get_name_for_error &&
                    executing_line_number;
    if (!complete || !(after(dist_version, "5.") || equal(dist_version, "4.4"))) {
        note_unobserved_shell(arguments, "the audit does not know this version of bash");
    } else if (!divert_function(find_variable, look_up)) {
        note_unobserved_shell(arguments, "the audit cannot hook into bash on this host");
    }
    return true;
}
