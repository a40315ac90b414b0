#include "belljar/cli/parser.hpp"

#include "belljar/cli/completion.hpp"
#include "belljar/sys/text.hpp"

#include <gmock/gmock.h>

namespace belljar::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::vector<std::string> words_of(std::string_view text) {
    const auto words = sys::split(text, ' ');
    return {words.begin(), words.end()};
}

struct Parsed {
    explicit Parsed(std::string_view text) : line(parse(words_of(text), invocation)) {}

    std::string mistake() const { return line.first_mistake.value_or(Error{}).message; }

    Invocation invocation;
    CommandLine line;
};

TEST(Parser, TheOptionsEndAtTheCommand) {
    const char* const cases[][3] = {
        {"-- make each --quiet", "run", "make each --quiet"},
        {"run make --quiet each", "run", "make --quiet each"},
        {"run each", "run", "each"},
        {"run npm test -- --quiet", "run", "npm test -- --quiet"},
        {"run -- --quiet -- x", "run", "--quiet -- x"},
        {"run x --a= [a,b] ++ -", "run", "x --a= [a,b] ++ -"},
        {"--pass each -- x", "run", "x"},
        {"--abort --seed 1 -- x", "run", "x"},
        {"--keep each -j4 --by=file x", "each", "x"},
        {"--list each -- x", "each", "x"},
        {"doctor", "doctor", ""},
    };
    for (const auto& [text, verb, command] : cases) {
        const Parsed parsed(text);
        EXPECT_EQ(parsed.mistake(), "") << text;
        EXPECT_EQ(parsed.line.entry->name, verb) << text;
        EXPECT_EQ(sys::join(parsed.invocation.request.command, " "), command) << text;
        EXPECT_FALSE(parsed.invocation.quiet) << text;
    }
}

TEST(Parser, ValuesAreTakenOnceAsTypedAndInOrder) {
    const Parsed parsed("--protect [a,b] --watch run --protect=b=c --protect --quiet --protect= "
                        "--no-watch --report - -- x");
    EXPECT_THAT(parsed.invocation.flags.protect, ElementsAre("[a,b]", "b=c", "--quiet", ""));
    EXPECT_EQ(parsed.invocation.request.options.watch, false);
    EXPECT_EQ(parsed.invocation.report_path, "-");
}

TEST(Parser, AReplayRepeatsOnlyWhatShapesTheSandbox) {
    const Parsed parsed("--strict each --quiet --report r --keep -j2 --runner go --pass=A -- x");
    EXPECT_THAT(parsed.invocation.replay_flags,
                ElementsAre("--strict", "--runner", "go", "--pass", "A"));
    EXPECT_EQ(parsed.invocation.request.runner, "go");
}

TEST(Parser, MistakesAreNamed) {
    const char* const cases[][2] = {
        {"--protcet a -- x", "did you mean --protect?"},
        {"run -x y", "unknown option -x"},
        {"each --abort -- x", "unknown option --abort"},
        {"doctor --runner go", "unknown option --runner"},
        {"--timeout -- x", "--timeout needs a value"},
        {"each -j", "-j needs a value"},
        {"--runner pytets -- x", "Did you mean \"pytest\"?"},
        {"--quiet=no -- x", "--quiet: it takes no value"},
        {"--backend docker -- x", "auto|namespaces|landlock"},
        {"each -j0 -- x", "--jobs: \"0\""},
        {"eahc -- x", "did you mean each?"},
        {"pytest", "belljar -- pytest"},
        {"why --", "belljar why -- pytest"},
        {"doctor x", "takes no command"},
    };
    for (const auto& [text, words] : cases) {
        EXPECT_THAT(Parsed(text).mistake(), HasSubstr(words)) << text;
    }
    EXPECT_THAT(Parsed("--token=canary -- x").mistake(), Not(HasSubstr("canary")));
}

TEST(Parser, TheLedgersAndTheReportAreKnownDespiteAMistake) {
    const Parsed parsed("--bogus --backend x --protect a --report r --timeout -- x");
    EXPECT_NE(parsed.mistake(), "");
    EXPECT_THAT(parsed.invocation.flags.protect, ElementsAre("a"));
    EXPECT_EQ(parsed.invocation.report_path, "r");
}

TEST(Parser, HelpIsTheVerbsOwn) {
    EXPECT_THAT(Parsed("--help").line.answer.value_or(""), HasSubstr("\n  shake "));
    EXPECT_THAT(Parsed("each --bogus -h").line.answer.value_or(""), HasSubstr("--junit FILE"));
    EXPECT_THAT(Parsed("--version").line.answer.value_or(""), StartsWith("belljar "));
    EXPECT_FALSE(Parsed("run x --help").line.answer);
}

TEST(Completion, AnswersForWhatIsBeingTyped) {
    EXPECT_THAT(complete({}, "sha"), StartsWith("words\nshake\t"));
    EXPECT_THAT(complete({"each"}, "--jun"), StartsWith("words\n--junit\t"));
    EXPECT_EQ(complete({"--network"}, "l"), "words\nlisted\n");
    EXPECT_EQ(complete({"run"}, "--network=l"), "words\n--network=listed\n");
    EXPECT_EQ(complete({"--hide"}, ""), "files\n");
    EXPECT_EQ(complete({"run", "make", "--hide"}, ""), "command 2\n");
    EXPECT_EQ(complete({"--"}, "--h"), "command 0\n");
}

} // namespace
} // namespace belljar::cli
