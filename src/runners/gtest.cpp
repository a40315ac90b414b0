#include "belljar/runners/gtest.hpp"

#include "belljar/runners/support.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace belljar::runners::gtest {
namespace {

constexpr std::uint64_t largest_seed = 99999;
constexpr std::size_t longest_argument = 100'000; // The kernel takes 128 KiB.

/// Starts "$@" once for each of $0 shards, all at once, and fails if any of them does.
constexpr const char* run_shards =
    "index=0 status=0 started=; while [ $index -lt $0 ]; do "
    "GTEST_TOTAL_SHARDS=$0 GTEST_SHARD_INDEX=$index \"$@\" & "
    "started=\"$started $!\" index=$((index + 1)); done; "
    "for shard in $started; do wait $shard || status=1; done; exit $status";

/// A static build holds GoogleTest's help text, and a dynamic one imports its functions.
bool links_gtest(const std::string& path) {
    constexpr std::array<std::string_view, 3> marks{"--gtest_list_tests", "MakeAndRegisterTestInfo",
                                                    "InitGoogleTest"};
    constexpr std::size_t overlap = 32;
    const sys::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::string block(1 << 20, '\0');
    for (off_t offset = 0;; offset += static_cast<off_t>(block.size() - overlap)) {
        const ssize_t size = ::pread(file.get(), block.data(), block.size(), offset);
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

/// A test's name in a line of output, without the parameter or the time that follows it.
std::string_view leading_name(std::string_view text) {
    for (const char* ending : {"  # ", ", where ", " (", "\r"}) {
        text = text.substr(0, text.find(ending));
    }
    return text;
}

bool is_disabled(std::string_view name) {
    return name.starts_with("DISABLED_") || name.find("/DISABLED_") != std::string::npos;
}

} // namespace

bool recognise(const sandbox::Request& request) {
    // Later words count too, for `valgrind ./tests`.
    return std::ranges::any_of(request.command, [&](const std::string& word) {
        const bool is_path = &word == request.command.data() || word.find('/') != std::string::npos;
        const auto program = is_path ? find_program(word, *request.caller) : std::nullopt;
        return word.starts_with("--gtest_") || (program && links_gtest(*program));
    });
}

std::vector<std::string> stop_sharding(sandbox::Request& request) {
    std::vector<std::string> present;
    for (const char* name : {"GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX"}) {
        request.policy.unset.push_back({name, {policy::Layer::flag, "belljar deals the tests"}});
        if (request.caller->variable(name) != nullptr ||
            std::ranges::count(request.policy.set, name, &policy::Setting::name) != 0) {
            present.emplace_back(name);
        }
    }
    return present;
}

std::string filter(const std::vector<std::string>& names) {
    std::string flag = "--gtest_filter=";
    for (std::string name : names) {
        // A filter cannot quote its own punctuation.
        std::ranges::replace_if(
            name, [](char letter) { return letter == ':' || letter == '-'; }, '?');
        flag += fmt::format("{}{}", flag.ends_with('=') ? "" : ":", name);
    }
    return names.empty() ? flag + "-*" : flag;
}

Result<> steer(sandbox::Request& request, const std::string& exchange, const Schedule& schedule) {
    std::vector<std::string>& command = request.command;
    command.insert(command.end(), {"--gtest_color=no", "--gtest_brief=0"});
    if (schedule.order == Order::shuffled) {
        // GoogleTest shuffles before it filters. It takes seed 0 from the clock.
        command.emplace_back("--gtest_shuffle");
        command.push_back(fmt::format("--gtest_random_seed={}", schedule.seed % largest_seed + 1));
    }
    if (schedule.only) {
        command.push_back(filter(*schedule.only));
        if (command.back().size() > longest_argument) {
            const std::string file = exchange + "/flags";
            if (auto written = write_exchange_file(file, command.back()); !written) {
                return written;
            }
            command.back() = "--gtest_flagfile=" + file;
            request.options.exchange.push_back(exchange);
        }
    }
    if (schedule.only || schedule.workers > 1) {
        stop_sharding(request);
    }
    if (schedule.workers > 1) {
        command.insert(command.begin(),
                       {"/bin/sh", "-c", run_shards, std::to_string(schedule.workers)});
    }
    return {};
}

std::vector<Ran> parse_results(std::string_view output) {
    constexpr std::array<std::pair<std::string_view, Verdict>, 3> endings{
        {{"[       OK ] ", Verdict::passed},
         {"[  FAILED  ] ", Verdict::failed},
         {"[  SKIPPED ] ", Verdict::skipped}}};
    std::vector<Ran> ran;
    std::unordered_map<std::string_view, std::size_t> running;
    for (const std::string_view line : sys::split(output, '\n')) {
        // A test's own output may not have ended its line.
        const auto name_after = [&](std::string_view mark) {
            const std::size_t start = line.find(mark);
            return start == std::string::npos ? "" : leading_name(line.substr(start + mark.size()));
        };
        if (const std::string_view name = name_after("[ RUN      ] "); !name.empty()) {
            running[name] = ran.size();
            ran.push_back({std::string(name), Verdict::failed});
        }
        for (const auto& [mark, verdict] : endings) {
            if (const auto test = running.find(name_after(mark)); test != running.end()) {
                ran[test->second].verdict = verdict;
                running.erase(test);
            }
        }
    }
    return ran;
}

Listing parse_listing(std::string_view output, const std::vector<std::string>& command,
                      const plan::Variables& environment) {
    Listing listing;
    listing.whole_groups = !environment.contains("GTEST_FILTER");
    const auto forced = environment.find("GTEST_ALSO_RUN_DISABLED_TESTS");
    bool runs_disabled = forced != environment.end() && forced->second.value != "0";
    for (const std::string& word : command) {
        const bool filters = word.starts_with("--gtest_filter=");
        listing.whole_groups &= !filters && !word.starts_with("--gtest_flagfile=");
        if (word.starts_with("--gtest_also_run_disabled_tests")) {
            runs_disabled = !word.ends_with("=0") && !word.ends_with("=false");
        }
        if (!filters) {
            listing.stem.push_back(word);
        }
    }
    std::string suite;
    for (const std::string_view line : sys::split(output, '\n')) {
        const std::string_view name = line.substr(0, line.find("  # "));
        if (!name.starts_with("  ")) {
            // The program's own output may be among the lines.
            const bool is_suite = name.ends_with('.') && name.find(' ') == std::string::npos;
            suite = is_suite ? name.substr(0, name.size() - 1) : "";
        } else if (!suite.empty()) {
            const std::string_view test = name.substr(2);
            const bool disabled = !runs_disabled && (is_disabled(suite) || is_disabled(test));
            listing.tests.push_back({fmt::format("{}.{}", suite, test), suite, "", disabled});
        }
    }
    return listing;
}

} // namespace belljar::runners::gtest
