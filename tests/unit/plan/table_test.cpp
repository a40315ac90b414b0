#include "belljar/plan/table.hpp"

#include <gtest/gtest.h>

namespace belljar::plan {
namespace {

using policy::Layer;

Row row(Kind kind, const char* path, const char* glob = "", Layer layer = Layer::file) {
    return {.kind = kind, .file = {path}, .origin = {layer, path}, .glob = glob};
}

Table table_of(const std::vector<Row>& rows) {
    Table table;
    for (const Row& each : rows) {
        table.add(each);
    }
    return table;
}

std::string_view verdict(const Table& table, const Question& question) {
    return std::array{"real", "shadowed", "refused"}.at(table.decide(question).index());
}

bool yes() { return true; }

TEST(Table, ALedgerHasItsSideFilesAndBeatsADeeperRule) {
    const Table table = table_of({row(Kind::write, "/p"), row(Kind::protect, "/p/app.db"),
                                  row(Kind::protect, "/p/logs", "*.jsonl"),
                                  row(Kind::write, "/p/logs/a.jsonl", "", Layer::flag)});
    for (const char* path : {"/p/app.db", "/p/app.db-wal", "/p/app.db.lock", "/p/logs/a.jsonl"}) {
        EXPECT_EQ(verdict(table, {path}), "refused") << path;
    }
    for (const char* path : {"/p/app.db2", "/p/logs/a.txt", "/p/new"}) {
        EXPECT_EQ(verdict(table, {path}), "real") << path;
    }
}

TEST(Table, TheMostSpecificRuleWinsAndThenTheStrongerLayer) {
    const Table table =
        table_of({row(Kind::write, "/p"), row(Kind::read_only, "/p/vendor"),
                  row(Kind::private_, "/p/vendor/cache"), row(Kind::write, "/p/a", "", Layer::flag),
                  row(Kind::read_only, "/p/a")});
    EXPECT_FALSE(std::get<Refused>(table.decide(Question{"/p/vendor/a"})).offence);
    EXPECT_TRUE(std::get<Refused>(table.decide(Question{"/q"})).offence);
    EXPECT_EQ(verdict(table, {"/p/vendor/cache/a"}), "shadowed");
    EXPECT_EQ(verdict(table, {"/p/a"}), "real");
}

TEST(Table, APresetGrantsNoTrackedFileAndNothingUnderAUsersRule) {
    const Table table = table_of(
        {row(Kind::output, "/p", "**/build", Layer::preset), row(Kind::read_only, "/p/vendor")});
    EXPECT_EQ(verdict(table, {"/p/a/build/x"}), "real");
    EXPECT_EQ(verdict(table, {"/p/a/build/x", Shape::file, yes}), "refused");
    EXPECT_EQ(verdict(table, {"/p/vendor/build/x"}), "refused");
}

TEST(Table, AKnownWriteIsShadowedUnlessTheLedgerIsPersonal) {
    Row personal = row(Kind::protect, "/home/me/notes");
    personal.personal = true;
    const Table table = table_of({row(Kind::protect, "/p/app.db"), personal});
    EXPECT_EQ(verdict(table, {"/p/app.db", Shape::file, {}, yes}), "shadowed");
    EXPECT_EQ(verdict(table, {"/p/other", Shape::file, {}, yes}), "shadowed");
    EXPECT_EQ(verdict(table, {"/home/me/notes", Shape::file, {}, yes}), "refused");
}

} // namespace
} // namespace belljar::plan
