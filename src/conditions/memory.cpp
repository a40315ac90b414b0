// The condition `memory`: past a limit on what the processes really use, the largest is killed, as
// a container's out-of-memory killer does. A limit on address space would break the JVM, Go and
// AddressSanitizer whatever they use, and a cgroup takes privileges.
#include "belljar/conditions/background.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/processes.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <csignal>

namespace belljar::conditions {
namespace {

using namespace std::chrono_literals;

constexpr const char* small_runner = "2G";

/// "512M", "2G", "2GB" or "2GiB", in kilobytes.
Result<std::uint64_t> parse_size(const std::string& text) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const auto number = sys::parse_number(std::string_view(text).substr(0, digits));
    std::string unit = text.substr(digits);
    std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::toupper(c); });
    const std::size_t power = unit.empty() ? std::string::npos : std::string("KMG").find(unit[0]);
    if (!number || *number == 0 || *number > UINT32_MAX || power == std::string::npos ||
        (unit.size() > 1 && unit.substr(1) != "B" && unit.substr(1) != "IB")) {
        return fail(fmt::format("'{}' is not a size, such as 512M or 2G", text));
    }
    return *number << (10 * power);
}

/// The sum of the lines of /proc/PID/FILE that have these labels, in kilobytes.
std::uint64_t kilobytes(pid_t pid, const char* file, std::array<std::string_view, 3> labels) {
    const std::string text = sys::read_file(fmt::format("/proc/{}/{}", pid, file)).value_or("");
    std::uint64_t sum = 0;
    for (const std::string_view line : sys::split(text, '\n')) {
        const std::size_t colon = line.find(':');
        if (std::ranges::count(labels, line.substr(0, colon)) > 0) {
            const std::string_view amount = sys::trim(line.substr(colon + 1));
            sum += sys::parse_number(amount.substr(0, amount.find(' '))).value_or(0);
        }
    }
    return sum;
}

// Neither counts the pages of files, which the kernel would drop and read again.

/// Quick, but counts a page in each process that shares it.
std::uint64_t at_most(pid_t pid) {
    return kilobytes(pid, "status", {"RssAnon", "RssShmem", "VmSwap"});
}

std::uint64_t exactly(pid_t pid) {
    return kilobytes(pid, "smaps_rollup", {"Pss_Anon", "Pss_Shmem", "SwapPss"});
}

class MemoryLimit : public Background {
public:
    explicit MemoryLimit(std::uint64_t kilobytes) : limit_(kilobytes) {}

private:
    void start(pid_t root) override {
        spawn([this, root](const std::stop_token& end) {
            do {
                enforce(sys::descendants(root));
            } while (rest(end, 10ms));
        });
    }

    void enforce(const std::vector<sys::Process>& processes) const {
        pid_t largest = 0;
        for (const auto measure : {at_most, exactly}) {
            std::uint64_t total = 0;
            std::uint64_t most = 0;
            for (const sys::Process& process : processes) {
                const std::uint64_t used = measure(process.pid);
                total += used;
                largest = used > most ? process.pid : largest;
                most = std::max(most, used);
            }
            if (total <= limit_) {
                return;
            }
        }
        ::kill(largest, SIGKILL);
    }

    std::uint64_t limit_;
};

Applied apply_memory(sandbox::Request& request, const Variation& setting) {
    const auto size = single_value(setting, small_runner).and_then(parse_size);
    if (!size) {
        return failure(size);
    }
    if (exactly(::getpid()) == 0) {
        return fail("this host's /proc does not tell how much memory a process uses");
    }
    return Background::attach(request, std::make_unique<MemoryLimit>(*size));
}

} // namespace

constinit const Condition memory{
    .name = "memory",
    .cure = "use smaller inputs or fewer workers at once, or give the job a larger runner",
    .vary = [](const Survey& survey) -> Result<Variations> {
        return take_turns(survey, {small_runner});
    },
    .apply = apply_memory,
    .describe =
        [](const Variation& setting) {
            return fmt::format("uses more than {} of memory", setting.values.front());
        },
};

} // namespace belljar::conditions
