#include "belljar/audit/writes.hpp"
#include "belljar/sys/text.hpp"

#include "../../../src/audit/preload/log.h"

#include <gmock/gmock.h>

#include <memory>
#include <random>
#include <set>
#include <thread>

namespace belljar::audit {
namespace {

using testing::ElementsAre;
using testing::Pair;

log_id add(shared_log& log, const std::string& text) {
    return log_add(&log, LOG_TEXT, text.data(), text.size());
}

TEST(SharedLog, RacingWritersAgreeOnOneEntryForEachText) {
    constexpr std::size_t texts = 5000;
    const auto log = std::make_unique<shared_log>();
    std::vector<std::vector<log_id>> ids(4, std::vector<log_id>(texts));
    {
        std::vector<std::jthread> writers;
        writers.reserve(ids.size());
        for (std::vector<log_id>& own : ids) {
            writers.emplace_back([&] {
                for (std::size_t i = 0; i < texts; ++i) {
                    own[i] = add(*log, fmt::format("text {}", i));
                }
            });
        }
    }
    EXPECT_THAT(ids, testing::Each(ids[0]));
    EXPECT_EQ(std::set(ids[0].begin(), ids[0].end()).size(), texts);
    const std::uint32_t used = log->used;
    EXPECT_EQ(add(*log, "text 7"), ids[0][7]);
    EXPECT_EQ(log->used, used);
    EXPECT_EQ(log->overflowed, 0U);
}

TEST(SharedLog, AFullLogSaysSoAndKeepsWhatItHas) {
    const auto log = std::make_unique<shared_log>();
    const log_id early = add(*log, "early");
    log->used = LOG_ARENA - 32;
    EXPECT_NE(add(*log, "fits"), 0U);
    EXPECT_EQ(log->overflowed, 0U);
    EXPECT_EQ(add(*log, "does not fit"), 0U);
    EXPECT_EQ(log->overflowed, 1U);
    EXPECT_EQ(add(*log, "early"), early);
}

TEST(SharedLog, NoScribbleLeadsOutsideIt) {
    const auto log = std::make_unique<shared_log>();
    std::mt19937 random(1);
    for (int i = 0; i < 10000; ++i) {
        const log_id id = LOG_ARENA - 64 + random() % 128;
        log->arena[LOG_ARENA - 1 - random() % 64] = static_cast<char>(random() % 8 ? 0 : random());
        if (const log_entry* entry = log_entry_at(log.get(), id)) {
            EXPECT_LT(id + sizeof *entry + entry->size, std::size_t{LOG_ARENA});
        }
    }
    EXPECT_EQ(log_entry_at(log.get(), UINT32_MAX - 3), nullptr);
}

class WrittenFiles : public testing::Test {
protected:
    void write(const std::string& path, std::string_view operation = "create") {
        writes.add(path, operation, [] { return "a test"; });
    }

    std::vector<std::string> paths() const {
        std::vector<std::string> all;
        for (const WrittenFile& file : writes.files()) {
            all.push_back(file.path);
        }
        return all;
    }

    policy::Policy policy{.project = "/tmp/belljar-demo/build/app"};
    host::Caller caller{.home = "/home/user"};
    Writes writes{policy, caller};
};

TEST_F(WrittenFiles, OnlyNamesInsideTheProjectFoldItsFiles) {
    write(policy.project + "/state.json");
    write(policy.project + "/build/x");
    write(policy.project + "/a/__pycache__/x.pyc");
    write("/home/user/.cache/tool/x");
    write("/home/user/build/ledger");
    write("/tmp/belljar-abc/tmp/x");
    write("/dev/null");
    EXPECT_THAT(paths(), ElementsAre("/home/user/build/ledger", policy.project + "/state.json"));
    EXPECT_THAT(writes.folded(),
                ElementsAre(Pair("__pycache__", 1), Pair("build", 1), Pair("~/.cache", 1)));
}

TEST_F(WrittenFiles, ARemovalHidesOnlyWhatTheRunMade) {
    write("/srv/new");
    write("/srv/new", "unlink");
    write("/srv/old", "write");
    write("/srv/old", "unlink");
    write("/srv/dir", "mkdir");
    write("/srv/dir-sibling");
    write("/srv/dir/file");
    EXPECT_THAT(paths(), ElementsAre("/srv/dir-sibling", "/srv/dir/file", "/srv/old"));
}

TEST_F(WrittenFiles, TheListIsBoundedAndSaysSo) {
    for (std::size_t i = 0; i <= Writes::most_files; ++i) {
        ASSERT_TRUE(writes.complete());
        write(fmt::format("/{}", i));
    }
    EXPECT_FALSE(writes.complete());
    EXPECT_EQ(paths().size(), Writes::most_files);
}

TEST(Writes, GosCountersAreACacheAndItsSettingsAreNot) {
    const policy::Policy policy{.project = "/p"};
    const host::Caller caller{.home = "/h"};
    EXPECT_EQ(fold_name("/h/.config/go/telemetry/local/go.v1.count", policy, caller),
              "~/.config/go/telemetry");
    EXPECT_EQ(fold_name("/h/.config/go/env", policy, caller), std::nullopt);

    const host::Caller moved{.environment = {{"XDG_CONFIG_HOME", "/c/"}}, .home = "/h"};
    EXPECT_EQ(fold_name("/c/go/telemetry/local/go.v1.count", policy, moved), "/c/go/telemetry");
    EXPECT_EQ(fold_name("/c/go/env", policy, moved), std::nullopt);
}

} // namespace
} // namespace belljar::audit
