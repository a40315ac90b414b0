#include "belljar/runners/hooks.hpp"

#include "belljar/sys/embedded.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::runners {
namespace {

bool holds(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

bool is_added(const sandbox::Request& request, std::string_view variable) {
    return std::ranges::count(request.options.additions, variable, &plan::Addition::name) != 0;
}

/// False if the variable has been added already.
bool add_once(sandbox::Request& request, const std::string& name, std::string value) {
    if (is_added(request, name)) {
        return false;
    }
    request.options.additions.push_back({name, std::move(value)});
    return true;
}

/// Puts an embedded file, or all those of a folder, at the top of the sandbox's {lib}. False if
/// they are there already.
bool ship(sandbox::Request& request, std::string_view start) {
    auto& library = request.options.library;
    const std::size_t before = library.size();
    for (const sys::EmbeddedFile& file : sys::embedded_files()) {
        const std::string name(sys::base_name(file.name));
        if (file.name.starts_with(start) &&
            std::ranges::count(library, name, &plan::LibraryFile::name) == 0) {
            library.push_back({name, file.content});
        }
    }
    return library.size() > before;
}

/// Puts an entry at the front of a variable that lists things. `env NAME=VALUE` in the command
/// would undo that, so belljar sets that value itself.
void prepend(sandbox::Request& request, const std::string& name, std::string entry,
             char separator) {
    Words& words = request.command;
    for (std::size_t i = 0; i < Command(words, *request.caller).position(); ++i) {
        if (words[i].starts_with(name + '=')) {
            request.options.additions.push_back({name, words[i].substr(name.size() + 1)});
            words.erase(words.begin() + static_cast<std::ptrdiff_t>(i--));
        }
    }
    request.options.additions.push_back({name, std::move(entry), separator});
}

/// Hooks name a test's file from the project, wherever its runner was started.
void tell_project(sandbox::Request& request) { add_once(request, "BELLJAR_PROJECT", "{project}"); }

/// The words of the script's #! line, less a leading env.
Words interpreter_of(const Command& command) {
    const std::string script = read_script(command.file().value_or(""));
    const std::string_view text = script.starts_with("#!") ? script.c_str() + 2 : "";
    Words words;
    for (const std::string_view word : sys::split(text.substr(0, text.find('\n')), ' ')) {
        if (!word.empty() && !word.ends_with("/env")) {
            words.emplace_back(word);
        }
    }
    return words;
}

/// Python's -I and -E.
bool ignores_pythonpath(const std::string& word) {
    return word.starts_with('-') && !word.starts_with("--") &&
           word.find_first_of("IE") < word.find_first_of("cmWX");
}

/// Turns `-m pytest` into a program that does the same with the plugin on its path.
void start_with_plugin(Words& command, std::size_t position) {
    const auto module = command.begin() + static_cast<std::ptrdiff_t>(position);
    const auto option = module->starts_with('-') ? module : module - 1;
    if (!option->starts_with('-') || !holds(*option, "m")) {
        return;
    }
    *option = option->substr(0, option->find('m')) + 'c';
    *(option == module ? command.emplace(option + 1) : module) =
        "import os, runpy, sys; "
        "sys.path[:] = [entry or os.getcwd() for entry in sys.path]; "
        "sys.path.append(os.environ['PYTHONPATH'].split(':')[0]); "
        "runpy.run_module('pytest', run_name='__main__', alter_sys=True)";
}

void load_gtest_hook(sandbox::Request& request) {
    if (ship(request, "gtest.so")) {
        prepend(request, "LD_PRELOAD", "{lib}/gtest.so", ':');
        prepend(request, "ASAN_OPTIONS", "verify_asan_link_order=0", ':');
    }
}

void load_rspec_hook(sandbox::Request& request) {
    if (ship(request, "ruby/")) {
        tell_project(request);
        prepend(request, "SPEC_OPTS", "--require={lib}/rspec.rb", ' ');
    }
}

/// Surefire and Failsafe take a class path from a property, and Gradle from the jvm preset's
/// script.
void load_junit_hooks(sandbox::Request& request) {
    if (ship(request, "junit.jar")) {
        tell_project(request);
        prepend(request, "MAVEN_OPTS", "-Dmaven.test.additionalClasspath={lib}/junit.jar", ' ');
        add_once(request, "BELLJAR_JUNIT", "{lib}/junit.jar");
    }
}

/// With -g, or a home of the user's choice, Gradle would not find the jvm preset's script. It takes
/// one only as an argument, in which belljar fills in no placeholder.
void name_gradle_script(sandbox::Request& request) {
    if (add_once(request, "BELLJAR_GRADLE", "{run}/gradle/init.d/belljar.gradle")) {
        request.command.insert(
            request.command.begin(),
            {"/bin/sh", "-c", R"(exec "$@" --init-script "$BELLJAR_GRADLE")", "sh"});
    }
}

/// Between tabs: {tmp}, {state}, and NAME=VALUE for each variable that points into them.
std::string directory_settings(const policy::Policy& policy) {
    std::string text = "{tmp}\t{state}\tTMPDIR={tmp}\tXDG_STATE_HOME={state}";
    for (const auto& [name, value, origin] : policy.set) {
        if ((holds(value, "{tmp}") || holds(value, "{state}")) && !holds(value, "\t")) {
            text += fmt::format("\t{}={}", name, value);
        }
    }
    return text;
}

bool has_preset(const sandbox::Request& request, std::string_view name) {
    return std::ranges::count(request.policy.presets, name) != 0;
}

bool mentions_javascript_runner(std::string_view text) {
    return holds(text, "jest") || holds(text, "vitest") || holds(text, "mocha") ||
           holds(text, "node --test") || holds(text, "playwright");
}

std::string_view runner_named_in(std::string_view script) {
    for (const std::string_view name : {"vitest", "jest", "mocha"}) {
        if (holds(script, name)) {
            return name;
        }
    }
    return holds(script, " --test") ? "node" : "";
}

/// Searching a program for GoogleTest takes time, so it is left out where it is of no use.
bool may_name_gtest_writes(const Command& command) {
    const std::string file = command.file().value_or("/usr/");
    return !file.starts_with("/usr/") && !file.starts_with("/bin/") && is_gtest(command);
}

/// Loads the hooks of each runner that the command may start. Unless they are `wanted`, those of
/// unittest and JavaScript only select tests.
void load_hooks_for(const Command& command, sandbox::Request& request, bool wanted) {
    const policy::Policy& policy = request.policy;
    const std::string text = command.text();
    const std::string given = request.runner.value_or("");
    const bool pytest = given == "pytest" || is_pytest(command);
    const bool unittest = !pytest && (given == "unittest" || holds(text, "unittest"));
    // Node refuses to load a file that its permission model does not list.
    const bool javascript =
        !pytest && !holds(text, "--permission") && !holds(text, "--experimental-permission") &&
        (given == "node" || mentions_javascript_runner(given) || has_preset(request, "node") ||
         mentions_javascript_runner(text) || !javascript_runner(command).empty());
    if (wanted && policy.pytest_plugin.value &&
        (pytest || (!is_unittest(command) && may_start_pytest(request)))) {
        load_pytest_plugin(request);
        add_once(request, "BELLJAR_PYTEST", directory_settings(policy));
    }
    if (unittest) {
        load_unittest_hooks(request);
    }
    if (javascript) {
        load_javascript_hooks(request);
    }
    if (!wanted) {
        return;
    }
    if (unittest || javascript) {
        add_once(request, "BELLJAR_HOOKS",
                 policy.per_test.value ? directory_settings(policy) : "shared");
    }
    if (given == "gtest" || may_name_gtest_writes(command)) {
        load_gtest_hook(request);
    }
    if (given == "rspec" || has_preset(request, "ruby") || holds(text, "rspec")) {
        load_rspec_hook(request);
    }
    if (given == "junit" || has_preset(request, "jvm") || holds(text, "mvn")) {
        load_junit_hooks(request);
    }
}

} // namespace

bool is_pytest(const Command& command) {
    const std::string& name = command.program();
    return listed("pytest py.test", name.substr(0, name.find("-3")));
}

bool is_unittest(const Command& command) {
    return command.program() == "unittest" ||
           (command.program().ends_with(".py") && holds(command.text(), "unittest.main("));
}

bool is_gtest(const Command& command) {
    // A static build holds GoogleTest's help text, and a dynamic one imports its functions.
    return command.is_binary_with(
        {"--gtest_list_tests", "MakeAndRegisterTestInfo", "InitGoogleTest"});
}

std::string_view javascript_runner(const Command& command) {
    const std::string& program = command.program();
    if (listed("jest vitest mocha _mocha", program)) {
        return runner_named_in(program);
    }
    if (listed("node tsx", program) && command.has_argument("--test")) {
        return "node";
    }
    const std::string script = command.test_script();
    if (script.empty()) {
        return "";
    }
    // The script's own line decides. If that only calls another script, any mention does.
    const std::string text = command.text();
    const std::size_t start = std::min(text.find(fmt::format("\"{}\":", script)), text.size());
    const auto own = runner_named_in(text.substr(start, text.find("\",", start) - start));
    return own.empty() ? runner_named_in(text) : own;
}

bool may_start_pytest(const sandbox::Request& request) {
    if (has_preset(request, "python")) {
        return true;
    }
    const std::string text = Command(request.command, *request.caller).text();
    return holds(text, "pytest") || holds(text, "py.test");
}

void load_pytest_plugin(sandbox::Request& request) {
    if (!ship(request, "pytest.zip")) {
        return;
    }
    tell_project(request);
    prepend(request, "PYTHONPATH", "{lib}/pytest.zip", ':');
    const Command command(request.command, *request.caller);
    if (!is_pytest(command)) {
        return;
    }
    const std::size_t position = command.position();
    const Words python = position == 0
                             ? interpreter_of(command)
                             : Words(request.command.begin(),
                                     request.command.end() - std::ssize(command.arguments()));
    if (python.empty() || !is_python(python.front())) {
        return;
    }
    if (std::ranges::none_of(python, ignores_pythonpath)) {
        // Naming the plugin loads it even where the suite turns entry points off. pytest stops if a
        // named plugin is missing, so this is only for a pytest that is sure to have PYTHONPATH.
        request.options.additions.push_back({"PYTEST_PLUGINS", "belljar_pytest", ','});
    } else if (position != 0) {
        start_with_plugin(request.command, position);
    }
}

void load_unittest_hooks(sandbox::Request& request) {
    if (ship(request, "unittest.zip")) {
        tell_project(request);
        prepend(request, "PYTHONPATH", "{lib}/unittest.zip", ':');
    }
}

void load_javascript_hooks(sandbox::Request& request) {
    if (!ship(request, "node/")) {
        return;
    }
    if (has_preset(request, "node")) {
        add_once(request, "BELLJAR_CACHE", "{cache}/belljar");
    }
    tell_project(request);
    prepend(request, "NODE_OPTIONS", "--require={lib}/hooks.cjs", ' ');
    if (holds(Command(request.command, *request.caller).text(), "NODE_OPTIONS=")) {
        prepend(request, "PATH", "{lib}", ':'); // For node/node.
    }
}

void attach_hooks(sandbox::Request& request) {
    const Words words = request.command;
    if (words.empty()) {
        return;
    }
    const Command command(words, *request.caller);
    const bool wanted = request.policy.runner_hooks.value && request.runner != "none";
    // A rerun command needs the hooks to select its test, whatever the policy says.
    if (wanted || (words.size() > 1 && words[1].starts_with(test_file_assignment))) {
        load_hooks_for(command, request, wanted);
    }
    if (has_preset(request, "jvm") &&
        (listed("gradle gradlew", command.program()) ||
         (request.runner == "junit" && holds(command.text(), "gradle")))) {
        name_gradle_script(request);
    }
}

HookCheck::HookCheck(sandbox::Request& request) : worktrees_(request) {
    const Command command(request.command, *request.caller);
    const std::string text = command.text();
    const bool hooked = is_added(request, "BELLJAR_HOOKS");
    // A wrapper need not start the runner that it mentions, so only a likely loss is looked for.
    if ((is_added(request, "BELLJAR_PYTEST") &&
         (is_pytest(command) || (holds(text, "pytest") && holds(text, "PYTHONPATH=")))) ||
        (hooked &&
         (is_unittest(command) || (holds(text, "-m unittest") && holds(text, "PYTHONPATH="))))) {
        variable_ = "PYTHONPATH";
    } else if (hooked && (!javascript_runner(command).empty() ||
                          (mentions_javascript_runner(text) && holds(text, "NODE_OPTIONS=")))) {
        variable_ = "NODE_OPTIONS";
    }
    if (variable_.empty() || command.has_argument("--version")) {
        return;
    }
    if (auto made = sandbox::Scratch::create()) {
        const std::string& path = exchange_.emplace(std::move(*made)).path();
        request.options.exchange.push_back(path);
        request.options.additions.push_back({"BELLJAR_LOADED", path + "/loaded"});
    }
}

void HookCheck::conclude(sandbox::Outcome& run) const {
    if (const auto foreign = worktrees_.complaint()) {
        run.notes.push_back({Severity::warning, *foreign});
        run.inconclusive = true;
    }
    if (exchange_ && run.ending == sandbox::Ending::exited &&
        run.status < sandbox::exit_status::cannot_execute &&
        sys::list_directory(exchange_->path()).empty()) {
        run.notes.push_back(
            {Severity::warning,
             fmt::format("No test runner loaded belljar's hooks, so tests shared their directories "
                         "and were not named. The command must not replace or ignore {0}: have it "
                         "add to ${0}. belljar-runners(7) lists the versions that can be hooked.",
                         variable_)});
    }
}

} // namespace belljar::runners
