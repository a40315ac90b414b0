#pragma once

#include "belljar/policy/load.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

namespace belljar::policy {

/// A HOME and, in it, a git checkout to work in.
class Checkout : public testing::Test {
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

    static std::vector<PathRule> own_rules(Policy policy) {
        std::erase_if(policy.paths,
                      [](const PathRule& rule) { return rule.origin.layer == Layer::preset; });
        return policy.paths;
    }

    /// The rules of one class, each with its base.
    std::vector<std::string> paths(PathClass kind, const Flags& flags = {}) const {
        std::vector<std::string> found;
        for (const PathRule& rule : loaded(flags).paths) {
            const bool expanded = rule.text.find_first_of("~${") == 0;
            const std::string path =
                expanded ? rule.text : sys::normal_path(sys::join_path(rule.base, rule.text));
            if (rule.kind == kind) {
                found.emplace_back(sys::short_path(path, project));
            }
        }
        return found;
    }

    std::string root;
    std::string project;
    host::Caller caller;
};

} // namespace belljar::policy
