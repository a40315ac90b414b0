#pragma once

#include <array>
#include <cstring>
#include <deque>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace belljar::sandbox {

/// What a failed step says about the host, and so what the next attempt goes without.
enum class Lack { backend, overlay, pid_namespace, listener, nothing };

/// One system call, with all that it points to made ready.
struct Step {
    static constexpr long any_result = -1;
    static constexpr int any_error = -1;

    long number = 0;
    std::array<long, 6> arguments{};
    long expected = any_result;
    int tolerated = 0;

    const char* action = "";
    const char* subject = "";
    Lack lack = Lack::backend;

    Step& expect(long result) {
        expected = result;
        return *this;
    }
    Step& tolerate(int error) {
        tolerated = error;
        return *this;
    }
};

/// The set-up of a sandbox as a list of system calls. belljar composes it at leisure, so that the
/// new process, which may neither allocate nor lock, only has to run through it.
///
/// The kernel hands out the lowest free descriptor. The script knows which are open, so it knows
/// what each call will return and later steps can name it.
class Script {
public:
    /// Says what the steps from here on are for, in words that follow "cannot".
    void doing(const char* action, std::string_view subject = "", Lack lack = Lack::backend);

    template <class... Arguments> Step& call(long number, const Arguments&... arguments) {
        return steps_.emplace_back(
            Step{number, {word(arguments)...}, Step::any_result, 0, action_, subject_, lack_});
    }

    /// A call that returns a descriptor.
    template <class... Arguments> int open(long number, const Arguments&... arguments) {
        const int fd = claim_fd();
        call(number, arguments...).expect(fd);
        return fd;
    }

    void close(int fd);
    /// Closes all other descriptors. It must come before any open().
    void keep_only(const std::set<int>& fds);

    /// `content` outlives the script.
    void write_file(const std::string& path, std::string_view content, int flags, unsigned mode);

    /// A copy of a plain structure that lasts as long as the script.
    template <class T> T* hold(const T& object) {
        std::string& bytes = storage_.emplace_back(std::max(sizeof object, small_string), '\0');
        std::memcpy(bytes.data(), &object, sizeof object);
        return reinterpret_cast<T*>(bytes.data());
    }
    const char* hold(std::string text) { return storage_.emplace_back(std::move(text)).c_str(); }

    std::size_t size() const { return steps_.size(); }
    std::span<const Step> steps() const { return steps_; }

private:
    /// Longer strings are on the heap, and so aligned for any structure.
    static constexpr std::size_t small_string = 32;

    int claim_fd();

    long word(const std::string& text) { return word(hold(text)); }
    static long word(const void* pointer) { return reinterpret_cast<long>(pointer); }
    template <class Number>
    requires std::is_integral_v<Number> || std::is_enum_v<Number>
    static long word(Number number) { return static_cast<long>(number); }

    std::vector<Step> steps_;
    std::deque<std::string> storage_;
    std::set<int> open_;
    int lowest_free_ = 0;
    const char* action_ = "";
    const char* subject_ = "";
    Lack lack_ = Lack::backend;
};

} // namespace belljar::sandbox
