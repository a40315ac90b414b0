#include "belljar/report/since.hpp"

#include "belljar/host/git.hpp"
#include "belljar/policy/document.hpp"
#include "belljar/policy/known.hpp"
#include "belljar/policy/search.hpp"
#include "belljar/report/loosening.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <set>

namespace belljar::report {
namespace {

using host::ask_git;

/// The texts of files, by their absolute paths.
using Texts = std::map<std::string, std::string>;

Result<std::string> find_commit(const std::string& top, const std::string& revision) {
    const auto shallow = ask_git(top, {"rev-parse", "--is-shallow-repository"});
    if (!shallow) {
        return fail(
            fmt::format("--since: git cannot read the repository {}. Is git installed?", top));
    }
    const auto commit = revision.starts_with('-')
                            ? std::nullopt
                            : ask_git(top, {"rev-parse", "--verify", revision + "^{commit}"});
    if (commit) {
        return std::string(sys::trim(*commit));
    }
    return fail(fmt::format(
        "--since: this repository has no revision \"{}\".\n{}", revision,
        shallow->starts_with("true")
            ? "It is a shallow clone. Run `git fetch --unshallow`, or clone more of it: "
              "fetch-depth: 0 in GitHub Actions, GIT_DEPTH: 0 in GitLab."
            : "Check the name with `git branch --all`, or run `git fetch` first."));
}

bool is_wanted(const std::string& path, const policy::Policy& policy) {
    return sys::base_name(path) == policy::policy_file_name ||
           sys::base_name(path) == policy::known_file_name || path == policy.file;
}

Result<Texts> texts_at(const std::string& commit, const policy::Policy& policy) {
    const std::string& top = policy.git_top;
    const auto listing = ask_git(top, {"ls-tree", "-r", "-z", commit});
    if (!listing) {
        return fail("--since: git cannot list the files of " + commit);
    }
    Texts texts;
    for (const std::string_view entry : sys::split(*listing, '\0')) {
        const std::string name(entry.substr(entry.find('\t') + 1));
        const std::string path = sys::join_path(top, name);
        if (entry.empty() || !is_wanted(path, policy)) {
            continue;
        }
        const auto read = [&](std::string_view file) {
            return ask_git(top, {"cat-file", "blob", fmt::format("{}:{}", commit, file)});
        };
        std::optional<std::string> text = read(name);
        if (!text) {
            return fail(fmt::format("--since: git cannot read {} at {}", name, commit));
        }
        if (entry.starts_with("120000")) { // A link. One that leaves the repository held nothing.
            const std::string target =
                sys::normal_path(sys::join_path(sys::parent_path(path), *text));
            text = read(sys::short_path(target, top));
        }
        texts[path] = text.value_or("");
    }
    return texts;
}

Result<Texts> texts_now(const policy::Policy& policy) {
    const auto listing = ask_git(policy.git_top, {"ls-files", "-z", "--cached", "--others",
                                                  "--exclude-standard", "--", "*belljar.*"});
    if (!listing) {
        return fail("--since: git cannot list the files of " + policy.git_top);
    }
    std::vector<std::string_view> names = sys::split(*listing, '\0');
    names.insert(names.end(), {policy.file, policy.known_file});
    Texts texts;
    for (const std::string_view name : names) {
        const std::string path = sys::join_path(policy.git_top, name);
        if (!is_wanted(path, policy) ||
            host::real_disk().resolve(path).type != host::FileType::regular) {
            continue;
        }
        auto text = sys::read_file(path, policy::max_known_bytes);
        if (!text) {
            return failure(text);
        }
        texts[path] = std::move(*text);
    }
    return texts;
}

/// One revision's text of a policy, which is loaded from memory as if it were at `path`.
struct Version {
    std::string path;
    std::string text;

    Result<policy::Policy> load(host::Caller caller, const std::string& profile) const {
        const auto file = sys::memory_file("policy");
        if (const auto filled =
                file.and_then([&](const sys::Fd& fd) { return sys::write_all(fd.get(), text); });
            !filled) {
            return failure(filled);
        }
        policy::Flags flags{.file = fmt::format("/proc/self/fd/{}", file->get())};
        flags.profiles.resize(profiles().contains(profile) ? 1 : 0, profile);
        caller.directory = sys::parent_path(path);
        auto loaded = policy::load(caller, flags);
        if (loaded) {
            loaded->project = caller.directory;
            loaded->file.clear();
        } else if (std::string& message = loaded.error().message;
                   message.starts_with(*flags.file)) {
            message.replace(0, flags.file->size(), path);
        }
        return loaded;
    }

    std::set<std::string> profiles() const {
        std::set<std::string> names;
        const auto document = policy::parse_document(text, path);
        if (const policy::Node* table = document ? document->find("profile") : nullptr) {
            for (const policy::Node& profile : table->children) {
                names.insert(profile.key);
            }
        }
        return names;
    }
};

/// Where a policy has been removed, the next one above it takes over.
Version policy_in_force(const std::string& path, const Texts& texts) {
    for (std::string_view below = path; below != "/"; below = sys::parent_path(below)) {
        const std::string file =
            below == path ? path
                          : sys::join_path(sys::parent_path(below), policy::policy_file_name);
        if (const auto found = texts.find(file); found != texts.end()) {
            return {file, found->second};
        }
    }
    return {path, ""};
}

/// A rule with ${NAME} in it is compared whether or not this machine has that variable.
host::Caller with_stand_ins(host::Caller caller, std::string_view text) {
    caller.environment.clear();
    for (std::size_t at = 0; (at = text.find("${", at)) != text.npos; at += 2) {
        const std::string name(text.substr(at + 2, text.find_first_of("}\n", at) - at - 2));
        caller.environment[name] = fmt::format("/${{{}}}", name);
    }
    return caller;
}

Result<> compare_policies(const Version& before, const Version& after, const host::Caller& real,
                          std::vector<Finding>& found) {
    const host::Caller caller = with_stand_ins(real, before.text + after.text);
    std::set<std::string> profiles = after.profiles();
    profiles.insert("");
    std::set<std::string> said;
    for (const std::string& profile : profiles) {
        // A policy that did not load allowed nothing.
        const auto old = before.load(caller, profile).or_else([&](const Error&) {
            return Version{before.path, ""}.load(caller, "");
        });
        const auto now = after.load(caller, profile);
        if (!old || !now) {
            return failure(now ? old : now);
        }
        for (const auto& [text, origin] : loosenings(*old, *now, caller)) {
            if (!said.insert(text).second) {
                continue;
            }
            const bool has_line = origin.layer == policy::Layer::file && after.path == before.path;
            const auto line = sys::parse_number(origin.text.substr(origin.text.rfind(':') + 1));
            found.push_back(
                {.title = "The policy is looser",
                 .file = before.path,
                 .line = static_cast<std::uint32_t>(has_line ? line.value_or(0) : 0),
                 .details = {fmt::format(
                     "{}{}{}", profile.empty() ? "" : "with --profile " + profile + ", ", text,
                     origin.layer == policy::Layer::preset ? " (" + origin.text + ')' : "")}});
        }
    }
    return {};
}

Result<> compare_known(const std::string& path, const std::string& before, const std::string& after,
                       std::vector<Finding>& found) {
    // An entry under a former name excused all that one under the same name does now.
    std::set<policy::KnownWrite> seen;
    for (const auto& entry :
         policy::parse_known(before, path).value_or(std::vector<policy::KnownWrite>{})) {
        seen.insert({entry, {policy::plain_name(entry.test), entry.path}});
    }
    std::vector<std::uint32_t> lines;
    return policy::parse_known(after, path, &lines).map([&](const auto& entries) {
        for (std::size_t index = 0; index < entries.size(); ++index) {
            const std::string test = policy::plain_name(entries[index].test);
            if (seen.insert(entries[index]).second) {
                found.push_back(
                    {.title = "The known list has grown",
                     .file = path,
                     .line = lines[index],
                     .details = {fmt::format("{} is now excused for {}", entries[index].path,
                                             test.empty() ? "any unnamed test" : test)}});
            }
        }
    });
}

} // namespace

Result<std::vector<Finding>> loosened_since(const std::string& revision,
                                            const policy::Policy& policy,
                                            const host::Caller& caller) {
    if (policy.git_top.empty() ||
        !(policy.file.empty() || sys::is_within(policy.file, policy.git_top))) {
        return fail("--since needs a policy that is in a git repository");
    }
    auto before = find_commit(policy.git_top, revision).and_then([&](const std::string& commit) {
        return texts_at(commit, policy);
    });
    const auto after = texts_now(policy);
    if (!before || !after) {
        return failure(before ? after : before);
    }
    for (const auto& [path, text] : *after) {
        before->emplace(path, ""); // A new file is measured against the defaults.
    }
    std::vector<Finding> found;
    for (const auto& [path, text] : *before) {
        const auto now = after->find(path);
        if (now != after->end() && now->second == text) {
            continue;
        }
        const Result<> compared =
            sys::base_name(path) == policy::known_file_name
                ? compare_known(path, text, now == after->end() ? "" : now->second, found)
                : compare_policies({path, text}, policy_in_force(path, *after), caller, found);
        if (!compared) {
            return failure(compared);
        }
    }
    return found;
}

} // namespace belljar::report
