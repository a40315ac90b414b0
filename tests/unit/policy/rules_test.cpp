#include "belljar/policy/rules.hpp"

#include "belljar/policy/document.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/sys/text.hpp"

#include <gmock/gmock.h>

namespace belljar::policy {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const host::Caller caller{.home = "/home/u"};

Result<Policy> read(const std::string& text) {
    return read_policy({"p.toml", Layer::file, "/nonexistent", caller}, text);
}

Policy rules_of(const std::string& text) {
    auto result = read(text);
    EXPECT_TRUE(result) << result.error().message;
    return result ? *result : Policy{};
}

std::string error_of(const std::string& text) {
    const auto result = read(text);
    return result ? "accepted" : result.error().message;
}

std::string repeated(std::string_view text, std::size_t times) {
    std::string all;
    while (times-- > 0) {
        all += text;
    }
    return all;
}

TEST(Rules, EveryKeyIsReadWithItsLine) {
    const Policy policy = rules_of(R"(version = 1
presets = ["go"]
[env]
pass = ["A",
        "B_*"]
require = ["C"]
set = { D = "{state}/d" }
[paths]
protect = ["state/"]
read_only = ["vendor"]
private = ["${RUN}/x"]
write = ["~/.cache/t"]
home = "empty"
[run]
network = "private"
timeout = "1m30s"
on_ledger_write = "warn"
pytest_plugin = false
[audit]
ignore = ["E"]
)");
    EXPECT_THAT(policy.presets, testing::ElementsAre("go"));
    EXPECT_EQ(policy.pass.at(1).name, "B_*");
    EXPECT_EQ(policy.pass.at(1).origin.text, "p.toml:5");
    EXPECT_EQ(policy.require.at(0).name, "C");
    EXPECT_EQ(policy.set.at(0).value, "{state}/d");
    std::vector<std::pair<PathClass, std::string>> paths;
    paths.reserve(policy.paths.size());
    for (const PathRule& rule : policy.paths) {
        paths.emplace_back(rule.kind, rule.text);
    }
    EXPECT_EQ(paths, (decltype(paths){{PathClass::protect, "state/"},
                                      {PathClass::read_only, "vendor"},
                                      {PathClass::private_, "${RUN}/x"},
                                      {PathClass::write, "~/.cache/t"}}));
    EXPECT_EQ(policy.home.value, Home::empty);
    EXPECT_EQ(policy.network.value, Network::private_);
    EXPECT_EQ(policy.timeout.value, std::chrono::seconds(90));
    EXPECT_EQ(policy.on_ledger_write.value, OnLedgerWrite::warn);
    EXPECT_FALSE(policy.pytest_plugin.value);
    EXPECT_EQ(policy.pytest_plugin.origin.text, "p.toml:18");
    EXPECT_EQ(policy.audit_ignore.at(0).name, "E");
    EXPECT_EQ(rules_of("paths.home = 'read-only'").home.value, Home::read_only);
    EXPECT_EQ(rules_of("run.timeout = 90").timeout.value, std::chrono::seconds(90));
}

TEST(Rules, TheKeysOfStrictModeAreRead) {
    const Policy policy = rules_of(R"(strict = true
paths = { project = "protect", show = "~/a", hide = ".env", outputs = "out/" }
[run]
network = "listed"
connect = "db"
per_test = true
runner_hooks = false
wrap_pytest = true
retry_interrupted = false)");
    EXPECT_TRUE(policy.strict.value && policy.per_test.value && policy.wrap_pytest.value);
    EXPECT_FALSE(policy.runner_hooks.value || policy.retry_interrupted.value);
    EXPECT_EQ(policy.project_access.value, Project::protect);
    EXPECT_EQ(policy.network.value, Network::listed);
    EXPECT_EQ(policy.connect.at(0).origin.text, "p.toml:5");
    std::map<std::string, PathClass> kinds;
    for (const PathRule& rule : policy.paths) {
        kinds[rule.text] = rule.kind;
    }
    EXPECT_EQ(kinds, (decltype(kinds){{"~/a", PathClass::show},
                                      {".env", PathClass::hide},
                                      {"out/", PathClass::output}}));
}

TEST(Rules, AddressesAreSplitIntoHostAndPort) {
    const std::tuple<const char*, const char*, int> addresses[] = {
        {" localhost:5432 ", "localhost", 5432},
        {"db", "db", 0},
        {"10.0.0.7:65535", "10.0.0.7", 65535},
        {"[::1]:80", "::1", 80},
        {"[::1]", "::1", 0},
        {"fe80::1", "fe80::1", 0},
        {"@bus", "@bus", 0},
        {"/run/a:1", "/run/a:1", 0},
        {"./run//db", "/nonexistent/run/db", 0},
        {"db.sock", "/nonexistent/db.sock", 0},
        {"~/db", "/home/u/db", 0}};
    for (const auto& [text, host, port] : addresses) {
        const Policy policy = rules_of(fmt::format("run.connect = '{}'", text));
        ASSERT_EQ(policy.connect.size(), 1U) << text;
        EXPECT_EQ(policy.connect[0].host, host);
        EXPECT_EQ(policy.connect[0].port, port) << text;
    }
}

TEST(Rules, FilesAsPeopleSaveThemMeanTheSame) {
    for (const char* text : {
             "\xEF\xBB\xBF[paths]\nprotect = [\"données/\"]\n",
             "[paths]\r\nprotect = [\"données/\"]\r\n",
             "  [ paths ]\t\n\tprotect=[ \" données/ \" , ]  ",
             "[paths]\nprotect = [\"\u00A0données/\u200B\"]",
             "[paths] # “ledgers”, don't touch\nprotect = 'données/'",
         }) {
        const Policy policy = rules_of(text);
        ASSERT_EQ(policy.paths.size(), 1U) << text;
        EXPECT_EQ(policy.paths[0].text, "données/");
        EXPECT_EQ(policy.paths[0].origin.text, "p.toml:2");
    }
}

TEST(Rules, SlipsAreRefusedWithTheirLineAndTheFix) {
    const std::pair<std::string, std::string> slips[] = {
        {"[paths]\nprotcet = []", "Did you mean \"protect\"?"},
        {"[paths]\nread-only = []", "Did you mean \"read_only\"?"},
        {"\n[path]", "Did you mean \"paths\"?"},
        {"[env]\nprotect = []", "belongs under [paths]"},
        {"[env]\npresets = []", "belongs at the top"},
        {"[env]\nDEBUG = '1'", "set = { NAME"},
        {"\npaths = ['a']", "Put [paths] on a line"},
        {"\n[[paths]]", "Put [paths] on a line"},
        {"\nversion = '1'", "without quotes"},
        {"\nversion = 2", "only version = 1"},
        {"\npresets = ['pyhton']", "Did you mean \"python\"?"},
        {"[profile.ci.env]\npas = []", "Did you mean \"pass\"?"},
        {"\n[profile.a.profile.b]", "unknown key \"profile\""},
        {"[profile]\nci = 1", "[profile.NAME.env]"},
        {"[env]\npass = ['A B']", "separately: \"A\", \"B\""},
        {"[env]\npass = 'A,B'", "separately: \"A\", \"B\""},
        {"[env]\npass = ['$A']", "without the $"},
        {"[env]\npass = ['A=1']", "env.set"},
        {"[env]\npass = ['']", "empty"},
        {"[env]\npass = ['“A”']", "quote"},
        {"[env]\npass = [1]", "list of quoted texts"},
        {"[env]\npass = [['A']]", "list of quoted texts"},
        {"[env]\nrequire = ['A_*']", "exact name"},
        {"[env]\nset = ['A=1']", "set = { NAME"},
        {"[env]\nset = { A = 1 }", "A = \"1\""},
        {"[env]\nset = { A = \"\\u0000\" }", "NUL"},
        {"[env]\nset = { A = '{sate}/x' }", "{state}?"},
        {"[env]\nset = { A = '{temp}' }", "{tmp}?"},
        {"[env]\nset = { A = 'sqlite:///{TMPDIR}/x' }", "{tmp}?"},
        {"[env]\nset = { A = '{project_root}/x' }", "{project}?"},
        {"[env]\nset = { A = '${HOME}/x' }", "{home}?"},
        {"[paths]\nprotect = ['$STATE/x']", "${STATE}"},
        {"[paths]\nprotect = ['${STATE/x']", "${NAME}"},
        {"[paths]\nprotect = ['${STATE:-x}']", "no defaults"},
        {"[paths]\nprotect = ['~bob/x']", "~/"},
        {"[paths]\nprotect = ['{project}/x']", "placeholder"},
        {"[paths]\nprotect = ['*.{db,log}']", "separately"},
        {"[paths]\nprotect = ['a.db, b.db']", "separately"},
        {"[paths]\nprotect = ['!keep']", "exceptions"},
        {"[paths]\nprotect = ['state\\alerts']", "with /"},
        {"[paths]\nprotect = [\"state\\new\"]", "with /"},
        {"[paths]\nprotect = [\"state\\logs\"]", "with /"},
        {"[paths]\nprotect = [\"a\\u0000b\"]", "NUL"},
        {"[run]\ntimeout = 0'Ơ", "not valid TOML"},
        {"[paths]\nprotect = [' ']", "empty"},
        {"[paths]\nprotect = ['" + repeated("a/", 3000) + "']", "longer than"},
        {"[paths]\nhome = 'readonly'", "Did you mean \"read-only\"?"},
        {"[run]\nnetwork = false", "host, private"},
        {"[run]\nconnect = 'postgres://u:secret@db:5432/app'", "Write \"db:5432\"."},
        {"[run]\nconnect = '5432'", "\"localhost:5432\""},
        {"[run]\nconnect = [5432]", "quoted"},
        {"[run]\nconnect = ':5432'", "\"localhost:5432\""},
        {"[run]\nconnect = 'db:0'", "1 to 65535"},
        {"[run]\nconnect = 'db:65536'", "1 to 65535"},
        {"[run]\nconnect = 'db:*'", "For any port, write \"db\""},
        {"[run]\nconnect = 'db:80-90'", "one port"},
        {"[run]\nconnect = '10.0.0.0/8'", "no wildcards or ranges"},
        {"[run]\nconnect = '*.example'", "no wildcards or ranges"},
        {"[run]\nconnect = '10.0.0.256'", "HOST:PORT"},
        {"[run]\nconnect = 'a:1, b:2'", "one HOST:PORT"},
        {"[run]\nconnect = '[::1:80'", "[IPV6]:PORT"},
        {"[run]\nconnect = '${RUN}/db'", "own path"},
        {"[run]\nconnect = ''", "empty"},
        {"[run]\nstrict = true", "belongs at the top"},
        {"\nstrict = 'yes'", "true or false"},
        {"[env]\nunset = ['A']", "unknown key"},
        {"\n[preset]", "Did you mean \"presets\"?"},
        {"[run]\ntimeout = 'soon'", "timeout: "},
        {"[run]\ntimeout = 1.5", "\"10m\""},
        {"[run]\npytest_plugin = 'false'", "without quotes"},
        {"[paths]\nprotect = [“state”]", "typographic quotes"},
        {"[paths]\nprotect\u00A0= []", "invisible space"},
        {"[paths]\nprotect = [state]", "key = \"text\""},
        {"[paths]\nprotect = ['a' 'b']", "comma"},
        {"[paths]\n[paths]", "once"},
        {"[paths]\nprotect = ['caf\xE9']", "UTF-8"},
        {"[paths]\n\0"s, "NUL"},
        {"[paths]\n# old\rprotect = ['a']", "carriage return"},
    };
    for (const auto& [text, fix] : slips) {
        EXPECT_THAT(error_of(text), AllOf(StartsWith("p.toml:2: "), HasSubstr(fix))) << text;
    }
}

TEST(Rules, AContinuedLineMayStartWithAnyLetter) {
    EXPECT_EQ(rules_of("env.set.A = \"\"\"a\\\n  Ơ\"\"\"").set.at(0).value, "aƠ");
}

TEST(Rules, WideEncodingsAreNamed) {
    for (const auto& text : {"\xFF\xFE[\0e\0"s, "\xFE\xFF\0[\0e"s, "[\0e\0"s, "\0[\0e"s}) {
        EXPECT_THAT(error_of(text), HasSubstr("UTF-16"));
    }
}

TEST(Rules, AValueBesideANameIsNotRepeated) {
    EXPECT_THAT(error_of("env.pass = ['TOKEN=canary x']"),
                AllOf(HasSubstr("TOKEN"), Not(HasSubstr("canary"))));
}

TEST(Rules, OtherProgramsBracesAreLeftAlone) {
    for (const char* value : {"{time} {name}", "http://{host}/a", "{stage}/{date}/x", "{}", "{",
                              "{\"tmp\": 1}", "${LINENO}: ", " padded ", ""}) {
        EXPECT_EQ(rules_of(fmt::format("env.set.A = '{}'", value)).set.at(0).value, value);
    }
}

TEST(Rules, OddButPlausiblePathsAreTaken) {
    for (const char* path : {"My Documents/a", "app/[id].json", "a[$]b", "5$", "**/*.db", "~", "a~",
                             "{{cookie}}/x", "{cache}/x", "${HOME}/x", "../up", "a,b.csv"}) {
        EXPECT_EQ(rules_of(fmt::format("paths.protect = '{}'", path)).paths.at(0).text, path);
    }
}

TEST(Limits, DepthIsRefusedBeforeParsing) {
    const std::string dotted = repeated("a.", 500000) + "a";
    for (const auto& text :
         {dotted + " = 1", "[" + dotted + "]", repeated("'a' . ", 100000) + "a = 1",
          "a = " + repeated("[", 500000), "a = " + repeated("{a=", 500000),
          "a = '''x''''\nb = \"\\\\\"\n" + dotted + " = 1"}) {
        EXPECT_THAT(error_of(text), HasSubstr("nested too deeply; the limit is 16"));
    }
}

TEST(Limits, PunctuationInStringsAndCommentsDoesNotCount) {
    const std::string noise = repeated("[.", 100);
    EXPECT_EQ(rules_of(fmt::format("# {}\n[env.set]\nA = \"\\\"{}\"\nB = '''\n'{}'''", noise, noise,
                                   noise))
                  .set.size(),
              2U);
}

TEST(Limits, SizeAndDottedKeysAreBounded) {
    EXPECT_EQ(error_of(std::string(max_policy_bytes, ' ')), "accepted");
    EXPECT_THAT(error_of(std::string(max_policy_bytes + 1, ' ')), HasSubstr("4 MiB"));
    EXPECT_THAT(error_of(repeated("a.b = 1\n", max_dotted_keys + 1)), HasSubstr("too many"));
}

TEST(Limits, TenThousandOfEachKindOfEntryWork) {
    std::string list;
    std::string settings;
    for (int index = 0; index < 10000; ++index) {
        list += fmt::format("\"N{}\",\n", index);
        settings += fmt::format("set.N{} = 'v'\n", index);
    }
    const Policy policy =
        rules_of(fmt::format("[env]\npass = [{}]\n{}[paths]\nprotect=[{}]", list, settings, list));
    EXPECT_EQ(policy.pass.size(), 10000U);
    EXPECT_EQ(policy.paths.size(), 10000U);
    ASSERT_EQ(policy.set.size(), 10000U);
    EXPECT_EQ(policy.set[10].name, "N10");
}

TEST(Draft, ThePlainOneHasNoRulesAndItsExamplesAreValid) {
    const std::string text = render_draft({.presets = {"go"}});
    const Policy plain = rules_of(text);
    EXPECT_TRUE(plain.paths.empty() && plain.pass.empty() && plain.presets.empty());

    std::string uncommented;
    for (const auto line : sys::split(text, '\n')) {
        const bool example = line.starts_with("# ") && line.find(" = ") != std::string_view::npos;
        uncommented += fmt::format("{}\n", line.substr(example ? 2 : 0));
    }
    const Policy full = rules_of(uncommented);
    EXPECT_EQ(full.paths.size(), 7U);
    EXPECT_THAT(full.presets, testing::ElementsAre("go"));
}

TEST(Draft, UsersTextStaysText) {
    const std::string injected = "x\n]\nwrite = [\"/\"]\n\xFF";
    const Policy policy = rules_of(render_draft({
        .notes = {injected},
        .lists = {{"private", {{"a\"é\xFF", injected, true}, {injected, injected, false}}}},
    }));
    ASSERT_EQ(policy.paths.size(), 1U);
    EXPECT_EQ(policy.paths[0].text, "a\"é?");
}

TEST(Draft, QuotedTextReadsBack) {
    std::string text = "é€";
    for (int byte = 0; byte < 128; ++byte) {
        text += static_cast<char>(byte);
    }
    const auto top = parse_document("a = " + toml_quote(text), "p");
    ASSERT_TRUE(top) << top.error().message;
    EXPECT_EQ(top->children.at(0).text, text);
}

} // namespace
} // namespace belljar::policy
