#include "checkout.hpp"

#include "belljar/policy/known.hpp"

#include <rapidcheck.h>

#include <set>

namespace belljar::policy {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::StartsWith;

const std::string mark = "# Format 2: each line below excuses only the test that it names.\n";

using Pairs = std::set<std::pair<std::string, std::string>>;

Pairs pairs_of(std::span<const KnownWrite> entries) {
    Pairs pairs;
    for (const KnownWrite& entry : entries) {
        pairs.emplace(entry.test, entry.path);
    }
    return pairs;
}

Pairs read(std::string_view text) {
    const auto entries = parse_known(text, "k");
    EXPECT_TRUE(entries) << entries.error().message;
    return entries ? pairs_of(*entries) : Pairs();
}

TEST(Known, FilesAsPeopleSaveThemMeanTheSame) {
    for (const char* text : {"\tdb:5432\nt é\tlogs/*\n", "\xEF\xBB\xBF\tdb:5432\r\nt é\tlogs/*\r\n",
                             "\n \r\n t é \t logs/* \t\n\n\tdb:5432"}) {
        EXPECT_THAT(read(text),
                    ElementsAre(Pair(as_former(""), "db:5432"), Pair(as_former("t é"), "logs/*")));
    }
}

TEST(Known, SlipsAreRefusedWithTheirLineAndTheFix) {
    const std::pair<std::string, std::string> slips[] = {
        {"t    a", "one tab"},     {"t\t", "one path"},          {"t\ta\tb", "line of its own"},
        {"# why", "no comments"},  {"<<<<<<< HEAD", "conflict"}, {"t\tlogs/[a", "not closed"},
        {"t\t**.log", "**/*.log"}, {"t\tdb:99999", "65535"},     {"t\thttp://db:1/x", "\"db:1\""},
        {"caf\xE9\ta", "UTF-8"}};
    for (const auto& [line, fix] : slips) {
        const auto entries = parse_known("t\ta\n" + line, "k");
        ASSERT_FALSE(entries) << line;
        EXPECT_THAT(entries.error().message, AllOf(StartsWith("k:2: "), HasSubstr(fix)));
    }
}

TEST(Known, TheTextIsSortedAndPlainWherePossible) {
    EXPECT_EQ(render_known({{"b[a\\n]", "x/*"}, {"a\tb", "y"}, {"a\tb", "y"}}),
              mark + "a\\x09b\ty\nb[a\\n]\tx/*\n");
}

TEST(Known, TheEntriesAboveTheMarkGoByFormerNames) {
    const std::string text = "z\ta\n" + mark + "t\tb\n";
    EXPECT_THAT(read(text), ElementsAre(Pair(as_former("z"), "a"), Pair("t", "b")));
    EXPECT_EQ(render_known(parse_known(text, "k").value()), text);
}

TEST(Known, AnyTestAndPathReadBack) {
    ::setenv("RC_PARAMS", "seed=1 max_success=300", 0);
    const auto text = rc::gen::map(
        rc::gen::container<std::vector<std::string>>(rc::gen::oneOf(
            rc::gen::element<std::string>("\\", "x", "41", "[", "]", "**", ":", "0", "//", " ",
                                          "\t", "\r", "\n", "#", "é", "\uFEFF", "\u00A0", "\u202E"),
            rc::gen::resize(2, rc::gen::arbitrary<std::string>()))),
        [](const auto& parts) { return sys::join(parts, ""); });
    EXPECT_TRUE(rc::check([&] {
        const std::vector<KnownWrite> entries{
            {*text, *rc::gen::nonEmpty(rc::gen::resize(6, text))},
            {*rc::gen::resize(3, text), *rc::gen::nonEmpty(text)}};
        RC_ASSERT(read(render_known(entries)) == pairs_of(entries));
    }));
}

TEST(Known, ATestsEntriesAreFoundInAnUnsortedFile) {
    const KnownList list({{"b", "1"}, {"a", "2"}, {"bb", "3"}, {"b", "4"}});
    EXPECT_THAT(pairs_of(list.of("b")), ElementsAre(Pair("b", "1"), Pair("b", "4")));
    EXPECT_TRUE(list.of("").empty());
}

using KnownFile = Checkout;

TEST_F(KnownFile, IsBesideThePolicyAndTrustedAsThatIs) {
    EXPECT_EQ(loaded().known_file, project + "/belljar.known");
    write("svc/belljar.toml", "");
    const std::string file = write("svc/belljar.known", mark + "t\ta\n");
    enter("svc/deep");
    EXPECT_EQ(loaded().known_file, file);
    EXPECT_THAT(pairs_of(loaded().known.all()), ElementsAre(Pair("t", "a")));
    EXPECT_TRUE(loaded({.no_policy = true}).known.all().empty());
    ASSERT_EQ(::chmod(file.c_str(), 0666), 0);
    EXPECT_THAT(error(), HasSubstr("belljar.known is writable by all"));
}

} // namespace
} // namespace belljar::policy
