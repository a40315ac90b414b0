#include "belljar/runners/support.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::runners {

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

Result<> write_exchange_file(const std::string& path, std::string_view content) {
    const sys::Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) {
        return fail_errno(fmt::format("cannot create {}", path));
    }
    return sys::write_all(file.get(), content);
}

std::string read_from_start(int fd) {
    std::string text;
    std::array<char, 65536> block{};
    ssize_t size = 0;
    while ((size = ::pread(fd, block.data(), block.size(), static_cast<off_t>(text.size()))) > 0) {
        text.append(block.data(), static_cast<std::size_t>(size));
    }
    return text;
}

} // namespace belljar::runners
