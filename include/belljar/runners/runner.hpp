#pragma once

#include "belljar/runners/command.hpp"
#include "belljar/sandbox/run.hpp"

namespace belljar::runners {

struct ListedTest {
    std::string name;      ///< As its runner prints it.
    std::string group;     ///< What a reader would call its file: a module, suite or package.
    std::string selector;  ///< What Runner::select() needs to single it out.
    std::string result_id; ///< Its TestResult::id, if that is not its name.
    bool disabled = false; ///< The runner lists it and does not run it.
    /// Where Listing::programs has the compiled program that holds it, if listing made one.
    std::optional<std::size_t> program;
    bool joins_previous = false; ///< The runner cannot select one of the two without the other.
};

/// A test program as its build tool would start it.
struct CompiledProgram {
    std::string directory;
    Words variables; ///< NAME=VALUE for each that the build tool sets.
    Words command;
};

struct Listing {
    std::vector<ListedTest> tests; ///< In their natural order.
    Words command;                 ///< What Runner::select() adds to.
    std::vector<CompiledProgram> programs;
    /// The command and a group's name select just the listed tests of that group.
    bool whole_groups = true;
    /// Flags of `belljar run` that a selection needs besides those that the user gave.
    Words flags;
};

struct Selection {
    Words command;  ///< Runs the tests, today or after the next edit.
    Words shortcut; ///< If not empty, does the same with what listing compiled.
};

enum class Order {
    natural,
    reversed,
    shuffled,    ///< By Schedule::seed.
    as_selected, ///< That of Schedule::only.
};

/// Which of the command's tests run, and how.
struct Schedule {
    /// Ids of results, in any number. Unset: all that the command selects. Any two keep the order
    /// that a shuffle of all the tests gives them.
    std::optional<Words> only;
    Order order = Order::natural;
    std::uint64_t seed = 0;
    /// With 1, the tests run one at a time. With more, that many run at once in the one sandbox.
    unsigned workers = 1; ///< With 0, pytest has the workers that its command asks for.
    /// The command is a Selection, and is only to be observed. Otherwise tests share TMPDIR and the
    /// state directory, as they do without belljar's hooks.
    bool is_selection = false;
};

enum class TestEnd { passed, failed, skipped };

struct TestResult {
    std::string id; ///< Empty if the runner only counts its tests.
    /// A test that began and never ended has failed. An expected failure counts as skipped.
    TestEnd end = TestEnd::failed;
};

using LineFilter = std::function<bool(std::string_view)>;

/// Tests that a plain run could not tell apart.
struct Group {
    std::string name; ///< As the report has it.
    std::string path; ///< Their file or package, from the working directory. May be empty.
};

/// What belljar knows of one test runner. `exchange` is an empty directory that the sandbox shares.
class Runner {
public:
    virtual ~Runner() = default;

    /// As --runner takes it.
    virtual std::string_view name() const = 0;

    /// Judges by the command's words and its program's file. Runs nothing.
    virtual bool recognises(const Command& command) const = 0;

    /// Changes `request` so that it lists its tests and runs none.
    virtual Result<> ask_for_listing(sandbox::Request& request,
                                     const std::string& exchange) const = 0;
    /// `request` is the one from before that change, and `output` the run's stdout.
    virtual Result<Listing> read_listing(const sandbox::Request& request,
                                         const std::string& exchange, const sandbox::Outcome& run,
                                         std::string_view output) const = 0;

    /// `tests` are one test or, with `whole_group`, all that one group has to run.
    virtual Selection select(const Command& command, const Listing& listing,
                             const std::vector<const ListedTest*>& tests,
                             bool whole_group) const = 0;

    /// The command for just that group, or the whole command if the runner cannot be told that.
    virtual Words narrow(const Command& command, const Group& /*group*/) const {
        return command.words();
    }
    /// Whether a write by this program that got no name may be a test's. If not, it is a build
    /// step's, or the hooks were lost, and the tests could not be listed either.
    virtual bool leaves_unnamed(std::string_view /*program*/) const { return true; }

    virtual bool can_follow(const Schedule& schedule) const = 0;
    /// Changes `request` so that it follows the schedule, and its results can be read.
    virtual Result<> steer(sandbox::Request& request, const std::string& exchange,
                           const Schedule& schedule) const = 0;

    /// Picks the lines of the command's output that results() needs. Null if it needs none.
    virtual LineFilter result_lines() const { return nullptr; }
    bool prints_results() const { return result_lines() != nullptr; }
    /// The tests in the order in which they began.
    virtual std::vector<TestResult> results(const std::string& exchange,
                                            std::string_view output) const = 0;

    /// A selection may rightly run other listed tests too, as CTest does its fixtures.
    virtual bool adds_tests() const { return false; }
    /// The exit status by which it says that no test ran, because none was found or all skipped.
    virtual int status_for_no_tests() const { return 0; }
};

/// Every runner, in the order in which they are tried.
const std::vector<const Runner*>& catalogue();

/// What --runner takes.
Words names();

/// The runner that --runner names, or else the one that the command is. Null if there is none.
const Runner* recognise(const sandbox::Request& request);

/// Whether the command runs tests, by a runner of the catalogue or a project's `npm test`.
bool is_test_command(const Words& command, const host::Caller& caller);

/// The lines, with these common options, that name the tests behind the offences that could not be
/// named. Empty if there are none, or no command would name them.
std::string each_command(const sandbox::Request& request, const Words& flags,
                         const std::vector<watch::Attempt>& blocked);

/// Has the runners that the command is or may start load belljar's hooks, unless the policy turns
/// them off. Doing it twice is harmless. It may reword the command, so messages should quote the
/// one from before.
void attach_hooks(sandbox::Request& request);

} // namespace belljar::runners
