#include "checkout.hpp"

#include "belljar/policy/draft.hpp"

namespace belljar::policy {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Load = Checkout;

TEST_F(Load, TheNearestFileDecidesTheProject) {
    write("belljar.toml", "");
    const std::string nearest = write("a/belljar.toml", "paths.protect = ['x']");
    enter("a/b");
    const Policy policy = loaded({.protect = {"y"}});
    EXPECT_EQ(policy.file, nearest);
    EXPECT_EQ(policy.project, project + "/a");
    EXPECT_EQ(policy.git_top, project);
    EXPECT_FALSE(policy.project_inferred);
    EXPECT_EQ(own_rules(policy).front().base, project + "/a");
    EXPECT_EQ(own_rules(policy).back().base, project + "/a/b");
    EXPECT_EQ(loaded({.no_policy = true}).project, project);
}

TEST_F(Load, TheSearchStopsAtTheGitTopLevel) {
    write("../belljar.toml", "broken");
    enter("a");
    const Policy policy = loaded();
    EXPECT_EQ(policy.file, "");
    EXPECT_EQ(policy.project, project);
    EXPECT_TRUE(policy.project_inferred);
}

TEST_F(Load, AFoundFileMustNotBeWritableByAll) {
    ASSERT_EQ(::chmod(write("belljar.toml", "").c_str(), 0666), 0);
    EXPECT_THAT(error(), HasSubstr("chmod o-w"));
    EXPECT_EQ(loaded({.file = "belljar.toml"}).project, project);
}

TEST_F(Load, WhatIsNotAFileIsRefusedWithoutWaiting) {
    const std::string path = project + "/belljar.toml";
    ASSERT_EQ(::symlink("gone", path.c_str()), 0);
    EXPECT_THAT(error(), HasSubstr("No such file"));
    ::unlink(path.c_str());
    ASSERT_EQ(::mkfifo(path.c_str(), 0644), 0);
    EXPECT_THAT(error(), HasSubstr("not a file"));
    EXPECT_THAT(error({.file = path}), HasSubstr("nothing was written"));
    EXPECT_THAT(error({.file = "."}), HasSubstr("is a directory"));
    EXPECT_THAT(error({.file = "/dev/zero"}), HasSubstr("device"));
    EXPECT_THAT(error({.file = ""}), HasSubstr("empty"));
    EXPECT_THAT(error({.file = path, .no_policy = true}), HasSubstr("only one"));
}

TEST_F(Load, HomeOrAboveIsNeverInferred) {
    write("../.git/HEAD", "");
    for (const char* place : {"..", "../notes"}) {
        enter(place);
        EXPECT_THAT(error(), HasSubstr("--write DIR")) << place;
        EXPECT_EQ(loaded({.write = {"out/"}}).project, caller.home);
        EXPECT_EQ(loaded({.write = {"out/", "."}}).project, caller.directory);
    }
    caller.directory = "/";
    EXPECT_THAT(error({.no_policy = true}), HasSubstr("--write DIR"));
}

TEST_F(Load, APolicyKeptInHomeLeavesAProjectItsOwnDirectory) {
    const std::string kept = write("../belljar.toml", "paths.protect = ['x']");
    EXPECT_EQ(loaded({.file = kept}).project, project);
    EXPECT_EQ(own_rules(loaded({.file = kept})).back().base, caller.home);
    enter("..");
    EXPECT_EQ(loaded().project, caller.home);
}

TEST_F(Load, StrictChangesOnlyTheDefaults) {
    write("belljar.toml", "strict = true\npaths.home = 'private'\n[profile.lax]\nstrict = false");
    const Policy policy = loaded();
    EXPECT_EQ(policy.project_access.value, Project::protect);
    EXPECT_EQ(policy.network.value, Network::listed);
    EXPECT_EQ(loaded({.profiles = {"lax"}}).network.origin.text, "belljar.toml:4");
    EXPECT_TRUE(policy.per_test.value);
    EXPECT_EQ(policy.home.value, Home::private_);
    EXPECT_EQ(loaded({.network = "host"}).network.value, Network::host);
    EXPECT_EQ(loaded({.profiles = {"lax"}}).project_access.value, Project::write);
    EXPECT_EQ(loaded({.no_policy = true, .strict = true}).home.value, Home::empty);
}

TEST_F(Load, AnAddressInProtectIsAnError) {
    for (const char* text :
         {"http://u:canary@localhost:8080/alert", "localhost:6379", "[::1]:80"}) {
        const auto points = AllOf(HasSubstr("run.network"), Not(HasSubstr("canary")));
        EXPECT_THAT(error({.protect = {text}}), points);
    }
    write("shard:1", "");
    EXPECT_TRUE(loaded({.protect = {"shard:1", "logs/a:1", "a:b"}}).notes.empty());
}

TEST_F(Load, AMalformedGlobIsRefused) {
    write("belljar.toml", "\npaths.write = ['tmp_[0-9']");
    EXPECT_THAT(error(), AllOf(HasSubstr("belljar.toml:2"), HasSubstr("[[]")));
    EXPECT_THAT(error({.no_policy = true, .hide = {"**.env"}}),
                AllOf(HasSubstr("--hide"), HasSubstr("**/*")));
}

TEST_F(Load, ConnectInAnUnlimitedNetworkIsPointedOut) {
    EXPECT_TRUE(loaded({.connect = {"db"}}).notes.empty());
    write("belljar.toml", "run.network = 'host'");
    EXPECT_THAT(loaded({.connect = {"db"}}).notes.at(0).text, HasSubstr("limits nothing"));
}

TEST_F(Load, ProfilesAndFlagsAddInOrder) {
    write("belljar.toml",
          "env.pass = ['A']\npresets = []\nrun = { timeout = '1s', network = 'private' }\n"
          "[profile.ci]\nenv.pass = ['B']\nrun.timeout = '2s'\n"
          "[profile.idle]\nenv.pass = ['X']");
    const Policy policy = loaded({.profiles = {"ci"}, .pass = {"C"}, .network = "host"});
    ASSERT_EQ(policy.pass.size(), 3U);
    EXPECT_EQ(policy.pass[1].origin.text, "belljar.toml:5");
    EXPECT_EQ(policy.pass[2].origin.text, "--pass");
    EXPECT_EQ(policy.timeout.value, std::chrono::seconds(2));
    EXPECT_EQ(policy.network.value, Network::host);
    EXPECT_THAT(profile_names(caller, {}), ElementsAre("ci", "idle"));
    EXPECT_THAT(error({.profiles = {"CI"}}), HasSubstr("Did you mean \"ci\"?"));
    EXPECT_THAT(error({.no_policy = true, .profiles = {"ci"}}), HasSubstr("no policy file"));
}

TEST_F(Load, TheUsersOwnListOnlyProtectsAndAlwaysApplies) {
    const std::string list = "../.config/belljar/policy.toml";
    write(list, "[paths]\nprotect = ['~/notes']");
    EXPECT_TRUE(own_rules(loaded()).back().personal);
    EXPECT_EQ(own_rules(loaded({.no_policy = true})).back().origin.text,
              "~/.config/belljar/policy.toml:2");
    for (const char* text : {"[paths]\nwrite = ['/']", "\nrun.on_ledger_write = 'warn'"}) {
        write(list, text);
        EXPECT_THAT(error(), HasSubstr("policy.toml:2: this file holds only paths.protect"));
    }
    write(list, "[paths]\nprotect = ['notes']");
    EXPECT_THAT(error(), HasSubstr("policy.toml:2: \"notes\" is relative"));
}

TEST_F(Load, BadFlagsAreNamed) {
    EXPECT_THAT(error({.pass = {"A B"}}), HasSubstr("--pass: \"A B\" is not one name"));
    EXPECT_THAT(error({.pass = {"T=canary"}}), AllOf(HasSubstr("--set"), Not(HasSubstr("canary"))));
    EXPECT_THAT(error({.set = {"A"}}), HasSubstr("--set: write NAME=VALUE"));
    EXPECT_THAT(error({.set = {"=1"}}), HasSubstr("--set: a variable's name is empty"));
    EXPECT_THAT(error({.protect = {""}}), HasSubstr("--protect: a path is empty"));
    EXPECT_THAT(error({.presets = {"golang"}}), HasSubstr("--preset: unknown preset"));
    EXPECT_THAT(error({.timeout = "0"}), HasSubstr("--timeout: "));
    EXPECT_EQ(loaded({.set = {"A=b=c d"}}).set.at(0).value, "b=c d");
}

TEST_F(Load, WhatReallyExistsIsNoSlip) {
    caller.environment["A B"] = "1";
    write("Outer$Inner.class", "");
    const Policy policy = loaded(
        {.pass = {"A B", "BASH_FUNC_f%%"}, .unset = {"A B"}, .protect = {"Outer$Inner.class"}});
    EXPECT_EQ(policy.pass.at(0).name, "A B");
    EXPECT_EQ(policy.unset.at(0).name, "A B");
    EXPECT_EQ(own_rules(policy).back().text, "Outer$Inner.class");
}

TEST_F(Load, ANewFileReplacesNothingAndLeavesNothingElse) {
    const std::string path = new_policy_path(loaded()).value();
    ASSERT_TRUE(create_policy_file(path, "# first"));
    EXPECT_FALSE(new_policy_path(loaded()));
    EXPECT_FALSE(new_policy_path(loaded({.no_policy = true})));
    EXPECT_FALSE(create_policy_file(path, "# second"));
    EXPECT_EQ(sys::read_file(path).value(), "# first");
    EXPECT_THAT(sys::list_directory(project),
                testing::UnorderedElementsAre(".git", "belljar.toml"));
}

} // namespace
} // namespace belljar::policy
