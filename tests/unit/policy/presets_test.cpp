#include "checkout.hpp"

#include "belljar/policy/presets.hpp"
#include "belljar/policy/tool_settings.hpp"

namespace belljar::policy {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;

class Presets : public Checkout {
protected:
    std::map<std::string, std::string> settings() const {
        std::map<std::string, std::string> values;
        for (const Setting& setting : loaded().set) {
            values[setting.name] = setting.value;
        }
        return values;
    }

    bool passes(std::string_view name) const {
        return std::ranges::count(loaded().pass, name, &NameRule::name) > 0;
    }
};

TEST_F(Presets, AllLoadAndNoneOpensProgramsOrSettingsOrShowsCredentials) {
    EXPECT_THAT(preset_names(), testing::UnorderedElementsAre(
                                    "python", "node", "go", "rust", "jvm", "cpp", "ruby", "php",
                                    "perl", "mise", "versions", "ci", "proxy", "make", "git-write",
                                    "common", "dotnet", "snapshots"));
    const Policy policy = loaded({.presets = preset_names()});
    EXPECT_EQ(policy.presets, preset_names());
    for (PathRule rule : policy.paths) {
        if (rule.text.starts_with("./") && sys::is_within(rule.base, caller.home)) {
            rule.text = '~' + rule.base.substr(caller.home.size()) + rule.text.substr(1);
        }
        for (const std::string_view kept :
             {"~/.cargo/bin/", "~/.cargo/config.toml", "${CARGO_HOME}/bin/", "~/go/bin/",
              "${GOPATH}/bin/", "~/.m2/settings.xml", "~/.gradle/init.d/", "~/.npmrc", "~/.config/",
              "${GOENV}", "{cache}/other/"}) {
            EXPECT_FALSE(rule.kind != PathClass::show && kept.starts_with(rule.text))
                << rule.origin.text << " opens " << kept;
        }
        for (const std::string_view secret :
             {"~/.cargo/credentials.toml", "~/.npmrc", "~/.gem/credentials", "~/.bundle/config",
              "~/.config/pypoetry/auth.toml", "~/.config/composer/auth.json", "~/.m2/settings.xml",
              "~/.gradle/gradle.properties", "~/.local/share/uv/credentials/", "~/.gitconfig",
              "~/.nuget/NuGet/NuGet.Config"}) {
            EXPECT_FALSE(secret.starts_with(rule.text)) << rule.origin.text << " shows " << secret;
        }
    }
    for (const NameRule& rule : policy.pass) {
        if (rule.name != "ASDF_*_VERSION" && rule.name != "MISE_*_VERSION" &&
            rule.name.find("TELEMETRY") == sys::npos && rule.name != "*_NO_ANALYTICS") {
            EXPECT_THAT(rule.name, Not(testing::ContainsRegex(
                                       "[*?]|TOKEN|^GIT_(CONFIG|DIR)|^GITHUB_(ENV|OUTPUT|PATH)")));
        }
    }
}

TEST_F(Presets, AreDetectedTwoLevelsDownAndOnTheWayToHere) {
    write("pyproject.toml", "");
    write("apps/web/package.json", "");
    write("a/b/c/go.mod", "");
    write("node_modules/x/Cargo.toml", "");
    write(".hidden/pom.xml", "");
    EXPECT_THAT(loaded().presets, ElementsAre("node", "python"));
    enter("a/b/c/internal");
    EXPECT_THAT(loaded({.presets = {"go", "ci"}}).presets,
                ElementsAre("ci", "go", "node", "python"));
    write("belljar.toml", "[profile.ci]\npresets = ['ci']");
    EXPECT_THAT(loaded({.profiles = {"ci"}}).presets, ElementsAre("ci", "go", "node", "python"));
    write("belljar.toml", "presets = []");
    const Policy policy = loaded({.presets = {"git-write"}});
    EXPECT_THAT(policy.presets, ElementsAre("git-write"));
    EXPECT_EQ(policy.paths.at(0).base, project);
    EXPECT_EQ(policy.paths.at(0).origin.layer, Layer::preset);
}

TEST_F(Presets, AreDetectedInAFolderTooLargeToList) {
    for (int index = 0; index < 1500; ++index) {
        write(fmt::format("file-{}", index), "");
    }
    for (const char* sign :
         {"go.mod", "Cargo.toml", "pom.xml", "package.json", "tests/conftest.py"}) {
        write(sign, "");
    }
    EXPECT_THAT(loaded().presets, ElementsAre("go", "jvm", "node", "python", "rust"));
}

TEST_F(Presets, TheCommandsNameCounts) {
    EXPECT_THAT(loaded({.program = "/usr/bin/php"}).presets, ElementsAre("php"));
    EXPECT_THAT(loaded({.program = "sh"}).presets, IsEmpty());
    EXPECT_THAT(loaded({.program = "pytest"}).presets, ElementsAre("python"));
}

TEST_F(Presets, VersionManagersWorkUnlessThePolicyWantsNoPreset) {
    EXPECT_TRUE(passes("RBENV_VERSION"));
    write("belljar.toml", "presets = ['python']");
    EXPECT_TRUE(passes("ASDF_DATA_DIR"));
    write("belljar.toml", "presets = []");
    EXPECT_FALSE(passes("ASDF_DATA_DIR"));
}

TEST_F(Presets, GosOwnSettingsPlaceItsCaches) {
    write("go.mod", "");
    caller.environment["GOPATH"] = "/a:/b";
    EXPECT_THAT(paths(PathClass::write),
                AllOf(Contains("/a/pkg/mod"), Not(Contains("/b/pkg/mod"))));
    EXPECT_EQ(settings()["GOCACHE"], caller.home + "/.cache/go-build");
    write("../.config/go/env", "GOCACHE=/old\nGOCACHE=/fast\nGOMODCACHE=/modules\n");
    EXPECT_THAT(paths(PathClass::write), IsSupersetOf({"/fast", "/modules"}));
    EXPECT_EQ(settings()["GOCACHE"], "/fast");
    caller.environment["XDG_CONFIG_HOME"] = root;
    EXPECT_EQ(settings()["GOENV"], root + "/go/env");
}

TEST_F(Presets, CcacheIsLeftToItsOwnSettings) {
    write("Makefile", "");
    caller.environment["HOME"] = caller.home;
    write("../.config/ccache/ccache.conf", "# cache_dir = /no\ncache_dir = $HOME/own\r\n");
    EXPECT_THAT(paths(PathClass::write), Contains(caller.home + "/own"));
    EXPECT_EQ(settings()["CCACHE_DIR"], caller.home + "/own");
    write("../.ccache/ccache.conf", "");
    EXPECT_THAT(settings(), Not(Contains(testing::Key(testing::StartsWith("CCACHE")))));
}

TEST_F(Presets, NoSettingMakesAllOfHomeACache) {
    write("package.json", "");
    const auto before = paths(PathClass::write);
    caller.environment["cache"] = "/elsewhere";
    for (const char* value : {"~", "/", "${HOME}/", "relative", "${UNSET}/x"}) {
        write("../.npmrc", fmt::format("cache={}\n", value));
        EXPECT_THAT(paths(PathClass::write), testing::IsSubsetOf(before)) << value;
    }
}

TEST_F(Presets, ACacheInTheCheckoutIsAnOutput) {
    write("Cargo.toml", "");
    caller.environment["CARGO_TARGET_DIR"] = "out";
    EXPECT_THAT(paths(PathClass::output), Contains("out"));
    EXPECT_THAT(paths(PathClass::write), Not(Contains("out")));
}

TEST_F(Presets, DotnetIsDetectedByTheEndOfAName) {
    write("app.csproj.bak", "");
    EXPECT_THAT(loaded().presets, IsEmpty());
    write("src/app/app.csproj", "");
    EXPECT_THAT(loaded().presets, ElementsAre("dotnet"));
}

TEST_F(Presets, DeclaredOutputsNeverOpenAWholeFolder) {
    const auto file = write("turbo.json", R"({"inputs": ["data/**"], // "outputs": ["no"]
        "outputs": ["lib/**", "!lib/keep", "**", "{projectRoot}", ".", "src/**/*.js",
                    "{workspaceRoot}/out/{projectRoot}"], "after": "no"})");
    EXPECT_THAT(outputs_declared_in(file), ElementsAre("**/lib", "**/src/**/*.js", "**/out"));
    EXPECT_THAT(outputs_declared_in(write("turbo.json", "{[")), IsEmpty());
}

TEST_F(Presets, AnExcerptHoldsOnlyWhatIsKept) {
    EXPECT_EQ(excerpt_of(write("a.toml", R"(env.KEY = "no"
                  tools = { go = ["1", { on = true }] }
                  [registries.ours]
                  index = "https://me:no@host/a@b"
                  token = "no")"),
                         {"tools", "registries.*.index"}),
              R"("tools" = {"go" = ["1", {"on" = true}]})"
              "\n"
              R"("registries" = {"ours" = {"index" = "https://host/a@b"}})"
              "\n");
    EXPECT_EQ(excerpt_of(write("a.properties", "token=no\na.b = 1\n"), {"a.*"}), "a.b = 1\n");
    const auto xml = excerpt_of(
        write("a.xml", "<s><!-- <id>no</id> --><p><id>1</id><key>no</key></p><q>no</q></s>"),
        {"p.id"});
    EXPECT_THAT(xml.value_or(""), AllOf(HasSubstr("<id>1</id>"), Not(HasSubstr("no"))));
    EXPECT_EQ(excerpt_of(write("b.xml", "<s><key>no"), {"p"}), std::nullopt);
    EXPECT_EQ(excerpt_of(root + "/missing.toml", {"*"}), std::nullopt);
}

} // namespace
} // namespace belljar::policy
