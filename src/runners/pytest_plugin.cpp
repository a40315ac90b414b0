// Gets the plugin loaded. belljar_pytest/loading.py describes the variables.
#include "belljar/runners/pytest.hpp"

#include "belljar/runners/support.hpp"
#include "belljar/sys/embedded.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::runners {
namespace {

constexpr const char* archive = "pytest.zip";
constexpr const char* settings_variable = "BELLJAR_PYTEST";

std::string_view last_part(std::string_view word) { return word.substr(word.rfind('/') + 1); }

bool is_pytest_script(std::string_view word) {
    const std::string_view name = last_part(word);
    return name == "pytest" || name == "py.test" || name.starts_with("pytest-3") ||
           name.starts_with("py.test-3");
}

bool is_python(std::string_view word) {
    return last_part(word).starts_with("python") || last_part(word).starts_with("pypy");
}

/// What a Python command line says before the program's own arguments.
struct PythonOptions {
    bool ignores_path = false; ///< -I or -E: PYTHONPATH has no effect.
    bool runs_pytest = false;
    std::size_t module_option = 0; ///< The place of the word that holds -m, or 0.
};

PythonOptions read_python_options(const std::vector<std::string>& words) {
    PythonOptions options;
    for (std::size_t i = 1; i < words.size(); ++i) {
        const std::string_view word = words[i];
        if (!word.starts_with('-')) {
            options.runs_pytest = is_pytest_script(word);
            break;
        }
        const std::size_t valued = word.starts_with("--") ? 0 : word.find_first_of("cmWX");
        options.ignores_path |= word.substr(0, valued).find_first_of("IE") != std::string::npos;
        if (valued == 0 || valued == std::string::npos) {
            continue;
        }
        options.module_option = word[valued] == 'm' ? i : 0;
        std::string_view value = word.substr(valued + 1);
        if (value.empty() && i + 1 < words.size()) {
            value = words[++i];
        }
        if (word[valued] == 'm' || word[valued] == 'c') {
            options.runs_pytest = word[valued] == 'm' && value == "pytest";
            break;
        }
    }
    return options;
}

/// The words of a script's #! line, less a leading env.
std::vector<std::string> interpreter_of(const std::string& script) {
    std::array<char, 256> start{};
    const sys::Fd file(::open(script.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (::read(file.get(), start.data(), start.size() - 1) < 2 || start[0] != '#') {
        return {};
    }
    const std::string_view text = start.data() + 2;
    std::vector<std::string> words;
    for (const std::string_view word : sys::split(text.substr(0, text.find('\n')), ' ')) {
        if (!word.empty() && last_part(word) != "env") {
            words.emplace_back(word);
        }
    }
    return words;
}

/// The Python that the command itself is, or is a script of. Empty if it is some other program.
std::vector<std::string> interpreter(const sandbox::Request& request) {
    std::vector<std::string> words = request.command;
    if (!is_python(words[0])) {
        words = interpreter_of(find_program(words[0], *request.caller).value_or(""));
    }
    return !words.empty() && is_python(words[0]) ? words : std::vector<std::string>{};
}

/// Turns `-m pytest` into a program that does the same with the plugin on its path.
void start_with_plugin(std::vector<std::string>& command, std::size_t module_option) {
    const auto option = command.begin() + static_cast<std::ptrdiff_t>(module_option);
    const bool one_word = !option->ends_with('m');
    *option = option->substr(0, option->find('m')) + 'c';
    const auto program = one_word ? command.emplace(option + 1) : option + 1;
    *program = "import os, runpy, sys; "
               "sys.path[:] = [entry or os.getcwd() for entry in sys.path]; "
               "sys.path.append(os.environ['PYTHONPATH'].split(':')[0]); "
               "runpy.run_module('pytest', run_name='__main__', alter_sys=True)";
}

void ship_plugin(sandbox::Request& request) {
    plan::Options& options = request.options;
    if (std::ranges::count(options.library, archive, &plan::LibraryFile::name) != 0) {
        return;
    }
    options.library.push_back({archive, sys::embedded(archive)});
    options.additions.push_back({"PYTHONPATH", fmt::format("{{lib}}/{}", archive), ':'});
    const auto python = pytest::recognise(request) == Runner::pytest ? interpreter(request)
                                                                     : std::vector<std::string>{};
    const PythonOptions given = read_python_options(python);
    if (!python.empty() && !given.ignores_path) {
        // Naming the plugin loads it even where the suite turns entry points off. pytest stops if a
        // named plugin is missing, so this is only for a pytest that is sure to have PYTHONPATH.
        options.additions.push_back({"PYTEST_PLUGINS", "belljar_pytest", ','});
    } else if (given.module_option != 0) {
        start_with_plugin(request.command, given.module_option);
    }
}

/// For a project that has none of the files by which the python preset is detected.
bool makefile_mentions_pytest(const sandbox::Request& request) {
    constexpr std::size_t largest = 1 << 20;
    return last_part(request.command[0]) == "make" &&
           std::ranges::any_of(
               std::array{"/GNUmakefile", "/makefile", "/Makefile"}, [&](auto name) {
                   const auto text = sys::read_file(request.caller->directory + name, largest);
                   return text && text->find("pytest") != std::string::npos;
               });
}

std::string plugin_settings(const policy::Policy& policy) {
    std::string text = "{tmp}\t{state}\tTMPDIR={tmp}\tXDG_STATE_HOME={state}";
    for (const policy::Setting& setting : policy.set) {
        const auto holds = [&](const char* part) {
            return setting.value.find(part) != std::string::npos;
        };
        if ((holds("{tmp}") || holds("{state}")) && !holds("\t")) {
            text += fmt::format("\t{}={}", setting.name, setting.value);
        }
    }
    return text;
}

std::string schedule_records(const Schedule* schedule) {
    constexpr std::array orders{"natural", "reversed", "shuffled", "as_selected"};
    const Schedule plain;
    const Schedule& given = schedule != nullptr ? *schedule : plain;
    const char* order =
        schedule != nullptr ? orders.at(static_cast<std::size_t>(given.order)) : "list";
    return fmt::format("order={}{}seed={}{}workers={}{}share_directories={}{}", order, '\0',
                       given.seed, '\0', given.workers, '\0', given.share_directories ? '1' : '0',
                       '\0');
}

} // namespace

bool pytest::is_named_in(const std::vector<std::string>& command) {
    return std::ranges::any_of(command, [](const std::string& word) {
        return is_pytest_script(word) || word == "-mpytest";
    });
}

Runner pytest::recognise(const sandbox::Request& request) {
    const std::vector<std::string>& command = request.command;
    if (command.empty()) {
        return Runner::other;
    }
    if (is_pytest_script(command[0]) ||
        (is_python(command[0]) && read_python_options(command).runs_pytest)) {
        return Runner::pytest;
    }
    const auto mentions_pytest = [](const std::string& word) {
        return std::ranges::any_of(sys::split(word, ' '), is_pytest_script);
    };
    const bool may_start = std::ranges::count(request.policy.presets, "python") != 0 ||
                           std::ranges::any_of(command, mentions_pytest) ||
                           makefile_mentions_pytest(request);
    return may_start ? Runner::pytest_wrapper : Runner::other;
}

Result<> pytest::steer(sandbox::Request& request, const std::string& exchange,
                       const Schedule* schedule) {
    attach_pytest_plugin(request);
    ship_plugin(request);
    request.options.exchange.push_back(exchange);
    request.options.additions.push_back({"BELLJAR_PYTEST_SESSION", exchange});
    if (schedule != nullptr && schedule->only) {
        std::string names;
        for (const std::string& name : *schedule->only) {
            names += fmt::format("{}{}", name, '\0');
        }
        if (auto written = write_exchange_file(exchange + "/only", names); !written) {
            return written;
        }
    }
    return write_exchange_file(exchange + "/log", "").and_then([&] {
        return write_exchange_file(exchange + "/schedule", schedule_records(schedule));
    });
}

void attach_pytest_plugin(sandbox::Request& request) {
    std::vector<plan::Addition>& additions = request.options.additions;
    if (request.policy.pytest_plugin.value && pytest::recognise(request) != Runner::other &&
        std::ranges::count(additions, settings_variable, &plan::Addition::name) == 0) {
        ship_plugin(request);
        additions.push_back({settings_variable, plugin_settings(request.policy)});
    }
}

} // namespace belljar::runners
