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

bool is_package_manager(std::string_view program) { return listed("npm pnpm yarn", program); }

} // namespace

std::string read_script(const std::string& path) {
    const sys::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::array<char, 256> start{};
    const ssize_t size = ::pread(file.get(), start.data(), start.size(), 0);
    const bool is_text = size > 0 && std::memchr(start.data(), 0, size) == nullptr;
    return is_text ? sys::read_all(file.get(), largest_script).value_or("") : "";
}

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

Command::Command(const Words& words, const host::Caller& caller) : words_(words), caller_(caller) {
    if (words.empty()) {
        return;
    }
    program_ = sys::base_name(words[0]);
    while (const auto next = launched_by(words, position_)) {
        position_ = next->position;
        program_ = sys::base_name(next->name);
        is_script_ = next->by == LauncherRole::interprets;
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
    return is_script_ ? sys::join_path(caller_.directory, word) : find_program(word, caller_);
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
    std::size_t index = skip_options(words_, position_ + 1, npm_options);
    if (index < words_.size() && listed("run run-script", words_[index])) {
        index = skip_options(words_, index + 1, npm_options);
    }
    const std::string name = index < words_.size() ? words_[index] : "";
    const bool runs_scripts =
        is_package_manager(program_) || (program_ == "node" && has_argument("--run"));
    if (!runs_scripts || !(name == "t" || name.starts_with("test"))) {
        return "";
    }
    return name == "t" ? "test" : name;
}

std::string Command::text() const {
    std::string directory = caller_.directory;
    const auto words = arguments();
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (listed("-C --prefix --cwd --dir", words[i - 1])) {
            directory = sys::join_path(directory, words[i]);
        }
    }
    Words scripts;
    if (program_ == "make") {
        scripts = {"GNUmakefile", "makefile", "Makefile"};
    } else if (is_package_manager(program_) || !test_script().empty()) {
        scripts = {"package.json"};
    } else if (listed("sh bash", program_) && !words.empty()) {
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

std::pair<std::string, std::string> option_at(Arguments arguments, std::size_t index) {
    const std::string& word = arguments[index];
    if (const std::size_t equals = word.find('='); equals != std::string::npos) {
        return {word.substr(0, equals), word.substr(equals + 1)};
    }
    return {word, index + 1 < arguments.size() ? arguments[index + 1] : ""};
}

} // namespace belljar::runners
