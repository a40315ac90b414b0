#include "belljar/runners/listing.hpp"

#include "belljar/runners/gtest.hpp"
#include "belljar/runners/pytest.hpp"
#include "belljar/runners/support.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::runners {
namespace {

constexpr int pytest_found_no_tests = 5;
constexpr std::size_t output_shown = 6000;
/// The timeout is meant for one test, and listing loads them all.
constexpr int timeouts_to_list = 10;

struct Answer {
    sandbox::Outcome outcome;
    std::string out;
    std::string errors;
};

Result<Answer> ask(sandbox::Request& request) {
    const sys::Fd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    const auto out = sys::memory_file("listing");
    const auto errors = sys::memory_file("listing errors");
    if (!nothing || !out || !errors) {
        return fail_errno("cannot make files for the list of tests");
    }
    request.stdio = {nothing.get(), out->get(), errors->get()};
    request.foreground = false;
    request.test = "(collection)";
    if (auto& timeout = request.policy.timeout.value) {
        *timeout *= timeouts_to_list;
    }
    return sandbox::run(request).map([&](sandbox::Outcome&& outcome) {
        return Answer{std::move(outcome), read_from_start(out->get()),
                      read_from_start(errors->get())};
    });
}

std::string why_it_failed(const sandbox::Outcome& outcome) {
    switch (outcome.ending) {
    case sandbox::Ending::timed_out: return "it timed out";
    case sandbox::Ending::cancelled: return "interrupted";
    case sandbox::Ending::not_executed: return outcome.exec_error;
    default: return fmt::format("it ended with status {}", outcome.status);
    }
}

tl::unexpected<Error> cannot_list(const sandbox::Request& request, std::string_view why,
                                  const Answer& answer) {
    const std::string output = answer.out + answer.errors;
    const std::string_view end = sys::trim(
        std::string_view(output).substr(output.size() - std::min(output.size(), output_shown)));
    return fail(fmt::format("cannot list the tests of `{}`: {}{}{}",
                            sys::shell_join(request.command), why, end.empty() ? "" : "\n", end));
}

std::string pytest_argument(const Listed& test) {
    const std::size_t inner = test.name.find("::");
    return inner == std::string::npos ? test.path : test.path + test.name.substr(inner);
}

std::vector<std::string> with_word(std::vector<std::string> command, std::string word) {
    command.push_back(std::move(word));
    return command;
}

} // namespace

Result<Listing> list_tests(const sandbox::Request& request, Runner runner) {
    const auto exchange = sandbox::Scratch::create();
    if (!exchange) {
        return failure(exchange);
    }
    const bool is_gtest = runner == Runner::gtest;
    sandbox::Request asking = request;
    if (is_gtest) {
        gtest::stop_sharding(asking);
        asking.command.emplace_back("--gtest_list_tests");
    } else if (const auto steered = pytest::steer(asking, exchange->path(), nullptr); !steered) {
        return failure(steered);
    }
    auto answer = ask(asking);
    if (!answer) {
        return failure(answer);
    }
    const sandbox::Outcome& outcome = answer->outcome;
    if (outcome.ending != sandbox::Ending::exited ||
        (outcome.status != 0 && (is_gtest || outcome.status != pytest_found_no_tests))) {
        return cannot_list(request, why_it_failed(outcome), *answer);
    }
    auto listing = is_gtest
                       ? gtest::parse_listing(answer->out, request.command, outcome.environment)
                       : pytest::parse_listing(pytest::read_log(exchange->path()), request.command);
    if (!listing) {
        return cannot_list(request, listing.error().message, *answer);
    }
    listing->runner = runner;
    listing->outcome = std::move(answer->outcome);
    return listing;
}

std::vector<std::string> test_command(const Listing& listing, const Listed& test) {
    return with_word(listing.stem, listing.runner == Runner::gtest ? gtest::filter({test.name})
                                                                   : pytest_argument(test));
}

std::vector<std::string> group_command(const Listing& listing,
                                       const std::vector<const Listed*>& tests) {
    const bool is_gtest = listing.runner == Runner::gtest;
    if (listing.whole_groups) {
        const Listed& first = *tests.front();
        return with_word(listing.stem, is_gtest ? gtest::filter({first.group + ".*"}) : first.path);
    }
    std::vector<std::string> words = is_gtest ? std::vector<std::string>{} : listing.stem;
    for (const Listed* test : tests) {
        words.push_back(is_gtest ? test->name : pytest_argument(*test));
    }
    return is_gtest ? with_word(listing.stem, gtest::filter(words)) : words;
}

} // namespace belljar::runners
