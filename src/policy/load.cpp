#include "belljar/policy/load.hpp"

#include "belljar/policy/address.hpp"
#include "belljar/policy/entries.hpp"
#include "belljar/policy/known.hpp"
#include "belljar/policy/monorepo.hpp"
#include "belljar/policy/presets.hpp"
#include "belljar/policy/rules.hpp"
#include "belljar/policy/search.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::policy {
namespace {

Source source_of(const PolicyFile& file, const host::Caller& caller) {
    return {file.name, Layer::file, file.directory.empty() ? caller.directory : file.directory,
            caller};
}

std::vector<std::string_view> profiles_in(const Node& document) {
    std::vector<std::string_view> names;
    if (const Node* profiles = document.find("profile")) {
        for (const Node& profile : profiles->children) {
            names.push_back(without_stray_spaces(profile.key));
        }
    }
    return names;
}

/// The steps of load(). Each adds to `policy`.
struct Loader {
    const host::Caller& caller;
    const Flags& flags;
    std::optional<PolicyFile> file;
    Node document;
    std::vector<Folder> folders;
    Policy policy;

    Result<> find_file() {
        policy.git_top = find_git_top(caller.directory);
        return find_policy_file(caller, flags, policy.git_top).map([&](auto found) {
            file = std::move(found);
        });
    }

    Result<> add_file() {
        if (!file) {
            return {};
        }
        return parse_document(file->text, file->name).and_then([&](Node top) {
            document = std::move(top);
            return read_rules(source_of(*file, caller), document, policy);
        });
    }

    Result<> add_profiles() {
        const auto names = profiles_in(document);
        for (const std::string& name : flags.profiles) {
            if (!file || names.empty()) {
                return fail(fmt::format(
                    "--profile {0}: {1}. A profile is a table such as [profile.{0}.env].", name,
                    file ? file->name + " has no profiles" : "there is no policy file"));
            }
            const auto index = pick("profile", name, names);
            if (!index) {
                return fail("--profile: " + index.error().message);
            }
            const Node& profile = document.find("profile")->children[*index];
            if (auto read = read_rules(source_of(*file, caller), profile, policy); !read) {
                return read;
            }
        }
        return {};
    }

    Result<> add_personal_ledgers() {
        const auto list = find_protect_list(caller);
        if (!list || !*list) {
            return list ? Result<>() : failure(list);
        }
        return read_protect_list(source_of(**list, caller), (*list)->text).map([&](Policy own) {
            std::ranges::move(own.paths, std::back_inserter(policy.paths));
        });
    }

    Result<> add_flags() {
        Result<> result;
        const auto add = [&](const char* flag, std::string_view key, const Node& value) {
            result = result.and_then([&] {
                return read_key({flag, Layer::flag, caller.directory, caller}, key, value, policy);
            });
        };
        const auto add_each = [&](const char* flag, std::string_view key,
                                  const std::vector<std::string>& values) {
            for (const std::string& value : values) {
                add(flag, key, {.type = Node::Type::string, .text = value});
            }
        };
        add_each("--preset", "presets", flags.presets);
        add_each("--pass", "pass", flags.pass);
        add_each("--unset", "unset", flags.unset);
        add_each("--protect", "protect", flags.protect);
        add_each("--read-only", "read_only", flags.read_only);
        add_each("--private", "private", flags.private_);
        add_each("--write", "write", flags.write);
        add_each("--show", "show", flags.show);
        add_each("--hide", "hide", flags.hide);
        add_each("--connect", "connect", flags.connect);
        if (flags.strict) {
            add("--strict", "strict", {.type = Node::Type::boolean, .text = "true"});
        }
        if (flags.network) {
            add_each("--network", "network", {*flags.network});
        }
        if (flags.timeout) {
            add_each("--timeout", "timeout", {*flags.timeout});
        }
        for (const std::string& text : flags.set) {
            const std::size_t equals = text.find('=');
            if (equals == std::string::npos) {
                return fail(
                    "--set: write NAME=VALUE. To keep the caller's value, use --pass NAME.");
            }
            const Node setting{Node::Type::string, text.substr(0, equals), text.substr(equals + 1)};
            add("--set", "set", {.type = Node::Type::table, .children = {setting}});
        }
        return result;
    }

    Result<> find_project() { return locate_project(caller, flags, file, policy); }

    Result<> add_other_policies() {
        policy.finds_nested = !flags.file && !flags.no_policy;
        const bool in_checkout =
            !policy.git_top.empty() && sys::is_within(policy.project, policy.git_top);
        std::string top = policy.finds_nested && in_checkout ? policy.git_top : policy.project;
        // Without git, the outermost policy stands for the top of the checkout.
        for (std::string above = policy.project;
             policy.finds_nested && policy.git_top.empty() && above != "/";) {
            above = std::string(sys::parent_path(above));
            top = names_a_file(policy_file_name, above) ? above : top;
        }
        folders = survey(top, policy.project, caller.directory);
        for (const Folder& folder : folders) {
            if (policy.finds_nested && folder.has(policy_file_name)) {
                add_ledgers_of(folder.path(), caller, policy);
            }
        }
        return {};
    }

    Result<> add_links() {
        for (const Folder& folder : folders) {
            for (const std::string& name : folder.links()) {
                if (policy.links.size() < max_links) {
                    policy.links.push_back(sys::join_path(folder.path(), name));
                }
            }
        }
        return {};
    }

    Result<> add_preset_rules() {
        const Node* named = document.find("presets");
        const Detect detect = named == nullptr         ? Detect::all
                              : named->items().empty() ? Detect::nothing
                                                       : Detect::defaults;
        return add_presets({caller, folders, flags.program}, detect, policy);
    }

    Result<> add_known_writes() {
        if (flags.no_policy) {
            return {};
        }
        const bool beside = file && !file->directory.empty();
        policy.known_file =
            sys::join_path(beside ? file->directory : policy.project, known_file_name);
        return read_known_file(caller, flags, policy.known_file)
            .and_then([](const std::string& text) { return parse_known(text, known_file_name); })
            .map(
                [&](std::vector<KnownWrite> known) { policy.known = KnownList(std::move(known)); });
    }

    Result<> apply_strict_key() {
        apply_strict(policy);
        return {};
    }

    /// Mistakes that would leave a rule matching nothing.
    Result<> check_rules() {
        for (const PathRule& rule : policy.paths) {
            const bool address = rule.kind == PathClass::protect && looks_like_address(rule.text);
            const Result<> glob = check_glob(rule.text);
            if ((!address && glob) || names_a_file(rule.text, rule.base)) {
                continue;
            }
            return fail(fmt::format(
                "{}: {}", rule.origin.text,
                address ? fmt::format("{} is an address, and protect takes only paths. Remove it: "
                                      "with run.network = \"listed\", the default, tests reach "
                                      "only what run.connect lists.",
                                      cited(host_and_port(rule.text)))
                        : glob.error().message));
        }
        if (!policy.connect.empty() && policy.network.value == Network::host &&
            policy.network.origin.layer != Layer::flag) {
            policy.notes.push_back(
                {Severity::notice,
                 fmt::format("{}: connect limits nothing while the network is \"host\" ({}).",
                             policy.connect[0].origin.text, policy.network.origin.text)});
        }
        return {};
    }
};

} // namespace

Result<Policy> load(const host::Caller& caller, const Flags& flags) {
    Loader loader{caller, flags};
    for (const auto step :
         {&Loader::find_file, &Loader::add_file, &Loader::add_profiles,
          &Loader::add_personal_ledgers, &Loader::add_flags, &Loader::find_project,
          &Loader::apply_strict_key, &Loader::check_rules, &Loader::add_other_policies,
          &Loader::add_links, &Loader::add_preset_rules, &Loader::add_known_writes}) {
        if (const Result<> done = (loader.*step)(); !done) {
            return failure(done);
        }
    }
    return std::move(loader.policy);
}

std::vector<std::string> profile_names(const host::Caller& caller, const Flags& flags) {
    Loader loader{caller, flags};
    if (!loader.find_file() || !loader.add_file()) {
        return {};
    }
    const auto names = profiles_in(loader.document);
    return {names.begin(), names.end()};
}

} // namespace belljar::policy
