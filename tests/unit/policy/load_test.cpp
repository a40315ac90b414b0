#include "belljar/policy/load.hpp"

#include "belljar/policy/draft.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

namespace belljar::policy {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// A HOME and, in it, a git checkout to work in.
class Load : public testing::Test {
protected:
    void SetUp() override {
        std::string pattern = testing::TempDir() + "policy-XXXXXX";
        ASSERT_NE(::mkdtemp(pattern.data()), nullptr);
        char real[PATH_MAX];
        ASSERT_NE(::realpath(pattern.c_str(), real), nullptr);
        root = real;
        project = root + "/home/project";
        caller = {.directory = project, .home = root + "/home", .uid = ::geteuid()};
        write(".git/HEAD", "");
    }

    void TearDown() override { EXPECT_TRUE(sys::remove_tree(root)); }

    static void make_directory(const std::string& path) {
        if (::access(path.c_str(), F_OK) != 0) {
            make_directory(std::string(sys::parent_path(path)));
            ASSERT_EQ(::mkdir(path.c_str(), 0755), 0);
        }
    }

    std::string write(const std::string& name, std::string_view text) const {
        std::string path = sys::normal_path(sys::join_path(project, name));
        make_directory(std::string(sys::parent_path(path)));
        const sys::Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644));
        EXPECT_TRUE(sys::write_all(file.get(), text));
        return path;
    }

    void enter(const std::string& name) {
        caller.directory = sys::normal_path(sys::join_path(project, name));
        make_directory(caller.directory);
    }

    Policy loaded(const Flags& flags = {}) const {
        auto policy = load(caller, flags);
        EXPECT_TRUE(policy) << policy.error().message;
        return policy.value_or(Policy{});
    }

    std::string error(const Flags& flags = {}) const {
        const auto policy = load(caller, flags);
        return policy ? "accepted" : policy.error().message;
    }

    std::string root;
    std::string project;
    host::Caller caller;
};

TEST_F(Load, TheNearestFileDecidesTheProject) {
    write("belljar.toml", "");
    const std::string nearest = write("a/belljar.toml", "paths.protect = ['x']");
    enter("a/b");
    const Policy policy = loaded({.protect = {"y"}});
    EXPECT_EQ(policy.file, nearest);
    EXPECT_EQ(policy.project, project + "/a");
    EXPECT_EQ(policy.git_top, project);
    EXPECT_FALSE(policy.project_inferred);
    EXPECT_EQ(policy.paths.at(0).base, project + "/a");
    EXPECT_EQ(policy.paths.at(1).base, project + "/a/b");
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
    EXPECT_EQ(loaded({.file = kept}).paths.at(0).base, caller.home);
    enter("..");
    EXPECT_EQ(loaded().project, caller.home);
}

TEST_F(Load, PresetsAreDetectedFromTheProjectDownToHere) {
    write("pyproject.toml", "");
    write("service/go.mod", "");
    write("web/package.json", "");
    EXPECT_THAT(loaded().presets, ElementsAre("python"));
    enter("service/internal");
    EXPECT_THAT(loaded({.presets = {"go", "ci"}}).presets, ElementsAre("python", "go", "ci"));
    write("belljar.toml", "[profile.ci]\npresets = ['ci']");
    EXPECT_THAT(loaded({.profiles = {"ci"}}).presets, ElementsAre("python", "go", "ci"));
    write("belljar.toml", "presets = []");
    const Policy policy = loaded({.presets = {"git-write"}});
    EXPECT_THAT(policy.presets, ElementsAre("git-write"));
    EXPECT_EQ(policy.paths.at(0).base, project);
    EXPECT_EQ(policy.paths.at(0).origin.layer, Layer::preset);
}

TEST_F(Load, ProfilesAndFlagsAddInOrder) {
    write("belljar.toml", "env.pass = ['A']\nrun = { timeout = '1s', network = 'private' }\n"
                          "[profile.ci]\nenv.pass = ['B']\nrun.timeout = '2s'\n"
                          "[profile.idle]\nenv.pass = ['X']");
    const Policy policy = loaded({.profiles = {"ci"}, .pass = {"C"}, .network = "host"});
    ASSERT_EQ(policy.pass.size(), 3U);
    EXPECT_EQ(policy.pass[1].origin.text, "belljar.toml:4");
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
    EXPECT_EQ(loaded({.no_policy = true}).paths.at(0).origin.text,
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
    EXPECT_EQ(policy.paths.at(0).text, "Outer$Inner.class");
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
