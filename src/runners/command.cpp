#include "belljar/runners/command.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <cstring>

namespace belljar::runners {
namespace {

constexpr std::size_t largest_script = 1 << 20;

bool is_among(std::string_view word, std::initializer_list<std::string_view> choices) {
    return std::ranges::find(choices, word) != choices.end();
}

bool is_package_manager(std::string_view program) {
    return is_among(program, {"npm", "pnpm", "yarn"});
}

std::string_view last_part(std::string_view word) { return word.substr(word.rfind('/') + 1); }

/// How many words start a program that only runs the rest of the command; 0 if they start none.
std::size_t launcher_length(std::string_view program, std::string_view next) {
    if (is_among(program, {"env", "nice", "nohup", "time", "timeout", "stdbuf", "taskset", "setsid",
                           "xvfb-run", "valgrind", "npx", "cross-env", "c8", "nyc"}) ||
        program.starts_with("qemu-")) {
        return 1;
    }
    if (is_among(program, {"pnpm", "yarn"}) && is_among(next, {"jest", "vitest", "mocha"})) {
        return 1;
    }
    const bool runs =
        next == "run" && is_among(program, {"uv", "poetry", "pipenv", "pdm", "hatch", "coverage"});
    const bool execs = next == "exec" && is_among(program, {"bundle", "npm", "pnpm", "yarn"});
    return runs || execs ? 2 : 0;
}

/// The first word from `index` on that is no option, option's value, number or variable.
std::size_t skip_options(const Words& words, std::size_t index) {
    for (; index < words.size(); ++index) {
        const std::string& word = words[index];
        if (is_among(word,
                     {"-u", "-C", "-r", "--require", "--import", "--loader", "--package", "--with",
                      "--project", "--group", "--extra", "--prefix", "--cwd", "--dir"})) {
            ++index;
        } else if (word.find_first_of("-0123456789") != 0 && word.find('=') == std::string::npos) {
            break;
        }
    }
    return index;
}

struct Operand {
    std::size_t position;
    std::string_view text;
};

/// The script or module that a Python's arguments name.
std::optional<Operand> python_operand(const Words& words, std::size_t index) {
    for (; index < words.size(); ++index) {
        const std::string_view word = words[index];
        if (!word.starts_with('-')) {
            return Operand{index, word};
        }
        const std::size_t valued = word.starts_with("--") ? word.npos : word.find_first_of("cmWX");
        if (valued == word.npos) {
            continue;
        }
        std::string_view value = word.substr(valued + 1);
        if (value.empty() && ++index < words.size()) {
            value = words[index];
        }
        if (word[valued] == 'c' || value.empty()) {
            break;
        }
        if (word[valued] == 'm') {
            return Operand{index, value};
        }
    }
    return std::nullopt;
}

std::string read_script(const std::string& path) {
    const sys::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::array<char, 256> start{};
    const ssize_t size = ::pread(file.get(), start.data(), start.size(), 0);
    const bool is_text = size > 0 && std::memchr(start.data(), 0, size) == nullptr;
    return is_text ? sys::read_all(file.get(), largest_script).value_or("") : "";
}

} // namespace

std::optional<std::string> find_program(const std::string& word, const host::Caller& caller) {
    const std::string* path = caller.variable("PATH");
    const bool searched = path != nullptr && word.find('/') == std::string::npos;
    for (const std::string_view entry : sys::split(searched ? std::string_view(*path) : "", ':')) {
        const std::string file = sys::join_path(sys::join_path(caller.directory, entry), word);
        if (host::real_disk().can_execute(file)) {
            return file;
        }
    }
    return std::nullopt;
}

bool is_python(std::string_view word) {
    return last_part(word).starts_with("python") || last_part(word).starts_with("pypy");
}

Command::Command(const Words& words, const host::Caller& caller) : words_(words), caller_(caller) {
    std::optional<Operand> next;
    if (!words.empty()) {
        next = {0, words[0]};
    }
    while (next) {
        position_ = next->position;
        program_ = last_part(next->text);
        next.reset();
        const std::size_t length =
            launcher_length(program_, arguments().empty() ? "" : arguments().front());
        if (is_python(program_)) {
            next = python_operand(words, position_ + 1);
        } else if (length > 0 || (program_ == "node" && !has_argument("--test"))) {
            const std::size_t index = skip_options(words, position_ + std::max(length, {1}));
            next = index < words.size() ? std::optional(Operand{index, words[index]}) : next;
        }
        is_script_ = next ? length == 0 : is_script_;
    }
    if (program_.ends_with(".js") || program_.ends_with(".mjs") || program_.ends_with(".cjs")) {
        program_.erase(program_.rfind('.'));
    }
}

std::span<const std::string> Command::arguments() const {
    return std::span(words_).subspan(std::min(position_ + 1, words_.size()));
}

bool Command::has_argument(std::string_view word) const {
    return std::ranges::count(arguments(), word) != 0;
}

std::optional<std::string> Command::file() const {
    if (words_.empty()) {
        return std::nullopt;
    }
    const std::string& word = words_[position_];
    if (is_script_) {
        return sys::join_path(caller_.directory, word);
    }
    return find_program(word, caller_);
}

bool Command::is_binary_with(const std::vector<std::string_view>& marks) const {
    constexpr std::size_t longest_mark = 64;
    if (program_ == "belljar") { // It holds every mark.
        return false;
    }
    const sys::Fd binary(::open(file().value_or("").c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::string block(1 << 16, '\0');
    for (off_t offset = 0;; offset += static_cast<off_t>(block.size() - longest_mark)) {
        const ssize_t size = ::pread(binary.get(), block.data(), block.size(), offset);
        if (size <= 0 || (offset == 0 && !block.starts_with("\177ELF"))) {
            return false;
        }
        for (const std::string_view mark : marks) {
            if (::memmem(block.data(), size, mark.data(), mark.size()) != nullptr) {
                return true;
            }
        }
    }
}

std::string Command::test_script() const {
    std::size_t index = skip_options(words_, position_ + 1);
    if (index < words_.size() && is_among(words_[index], {"run", "run-script"})) {
        index = skip_options(words_, index + 1);
    }
    const std::string name = index < words_.size() ? words_[index] : "";
    if (!is_package_manager(program_) || !(name == "t" || name.starts_with("test"))) {
        return "";
    }
    return name == "t" ? "test" : name;
}

std::string Command::text() const {
    std::string directory = caller_.directory;
    const auto words = arguments();
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (is_among(words[i - 1], {"-C", "--prefix", "--cwd", "--dir"})) {
            directory = sys::join_path(directory, words[i]);
        }
    }
    Words scripts;
    if (program_ == "make") {
        scripts = {"GNUmakefile", "makefile", "Makefile"};
    } else if (is_package_manager(program_)) {
        scripts = {"package.json"};
    } else if (is_among(program_, {"sh", "bash"}) && !words.empty()) {
        scripts = {words.front()};
    } else if (is_script_ ||
               (!words_.empty() && words_[position_].find('/') != std::string::npos)) {
        scripts = {sys::join_path(caller_.directory, words_[position_])};
    }
    std::string text = sys::join(words_, " ");
    for (const std::string& script : scripts) {
        text += '\n' + read_script(sys::join_path(directory, script));
    }
    return text;
}

} // namespace belljar::runners
