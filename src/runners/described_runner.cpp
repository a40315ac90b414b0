// The runners that list and select from their command line. descriptions/README.md has the keys.
#include "belljar/runners/builtin.hpp"

#include "belljar/policy/document.hpp"
#include "belljar/sys/embedded.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <regex.h>

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>

namespace belljar::runners {
namespace {

constexpr char field_separator = '\037';
constexpr char word_separator = '\036';
constexpr char newline_in_field = '\035';
constexpr std::uint64_t largest_seed = 0x7fff'ffff;
/// A count comes from output that a test can write too.
constexpr std::uint64_t largest_count = 10'000'000;

/// A POSIX extended regular expression for a line that tells of tests.
class ResultPattern {
public:
    struct Match {
        std::string id;
        std::uint64_t count = 0;
    };

    explicit ResultPattern(const std::string& text)
        : valid_(!text.empty() && ::regcomp(&compiled_, text.c_str(), REG_EXTENDED) == 0) {}
    ResultPattern(const ResultPattern&) = delete;
    ResultPattern& operator=(const ResultPattern&) = delete;
    ~ResultPattern() { ::regfree(&compiled_); }

    /// Groups that are numbers add up to the count, which is 1 without any. Another group is the
    /// id.
    Match match(std::string_view line) const {
        std::array<regmatch_t, 8> groups{{{0, static_cast<regoff_t>(line.size())}}};
        if (!valid_ || line.empty() ||
            ::regexec(&compiled_, line.data(), groups.size(), groups.data(), REG_STARTEND) != 0) {
            return {};
        }
        std::string id;
        std::optional<std::uint64_t> count;
        for (const auto& [start, end] : std::span(groups).subspan(1)) {
            const std::string_view text = start < 0 ? "" : line.substr(start, end - start);
            if (const auto number = sys::parse_number(text)) {
                count = count.value_or(0) + std::min(*number, largest_count);
            } else if (id.empty()) {
                id = text;
            }
        }
        return {id, count.value_or(1)};
    }

private:
    regex_t compiled_{};
    bool valid_;
};

/// What each {name} of a template stands for.
using Parts = std::map<std::string, Words>;

/// A word that is just {name} becomes all of that part's words. Inside a word it is the first.
Words fill(const Words& pattern, const Parts& parts) {
    Words words;
    for (const std::string& word : pattern) {
        const std::size_t start = word.find('{');
        const std::size_t end = word.find('}');
        if (start == std::string::npos) {
            words.push_back(word);
            continue;
        }
        const Words& part = parts.at(word.substr(start + 1, end - start - 1));
        if (start == 0 && end + 1 == word.size()) {
            words.insert(words.end(), part.begin(), part.end());
        } else {
            words.push_back(word.substr(0, start) + part.front() + word.substr(end + 1));
        }
    }
    return words;
}

/// Reads what `remember` of descriptions/listing.sh kept.
std::optional<CompiledProgram> read_program(const std::string& path,
                                            const plan::Variables& sandbox) {
    const Words command = read_records(path + "/command");
    if (command.size() < 2) {
        return std::nullopt;
    }
    CompiledProgram program{command.front(), {}, {command.begin() + 1, command.end()}};
    for (const std::string& entry : read_records(path + "/environment")) {
        const std::size_t equals = entry.find('=');
        const auto given = sandbox.find(entry.substr(0, equals));
        if (given == sandbox.end() || given->second.value != entry.substr(equals + 1)) {
            program.variables.push_back(entry);
        }
    }
    return program;
}

class DescribedRunner : public Runner {
public:
    explicit DescribedRunner(const sys::EmbeddedFile& file) : file_(file) {}

    std::string_view name() const override {
        const std::string_view base = sys::base_name(file_.name);
        return base.substr(0, base.find('.'));
    }

    bool recognises(const Command& command) const override {
        if (const Words marks = words("marks"); !marks.empty()) {
            return command.is_binary_with({marks.begin(), marks.end()});
        }
        return command.program() == (text("program").empty() ? name() : text("program")) &&
               (words("subcommand").empty() || head_length(command) > command.position() + 1);
    }

    Result<> ask_for_listing(sandbox::Request& request,
                             const std::string& exchange) const override {
        if (const std::string why = text("unlisted"); !why.empty()) {
            return fail(fmt::format("cannot list the tests: {}", why));
        }
        const std::string script = exchange + "/list.sh";
        Parts parts = parts_of(Command(request.command, *request.caller));
        parts["script"] = {script};
        request.command = fill(words("list"), parts);
        request.command.insert(request.command.begin(), {"/bin/sh", script});
        request.options.exchange.push_back(exchange);
        return write_exchange_file(
            script, fmt::format("{}{}", sys::embedded("descriptions/listing.sh"), text("script")));
    }

    Result<Listing> read_listing(const sandbox::Request& /*request*/, const std::string& exchange,
                                 const sandbox::Outcome& run,
                                 std::string_view /*output*/) const override {
        const std::string lines = sys::read_file(exchange + "/tests").value_or("");
        Listing listing;
        std::string_view last_program;
        std::string_view last_rest;
        for (const std::string_view line : sys::split(lines, '\n')) {
            if (line.empty()) {
                continue;
            }
            const auto fields = sys::split(line, field_separator);
            if (fields.size() != 5) {
                return fail(fmt::format("its list has a line that cannot be understood: {}", line));
            }
            const auto field = [&](std::size_t index) {
                std::string text(fields[index]);
                std::ranges::replace(text, newline_in_field, '\n');
                return text;
            };
            listing.tests.push_back({field(0), field(1), field(2), field(3), fields[2].empty()});
            const std::string_view rest = line.substr(fields[0].size());
            listing.tests.back().joins_previous =
                std::exchange(last_rest, rest) == rest && !fields[2].empty();
            if (fields[4].empty()) {
                continue;
            }
            if (std::exchange(last_program, fields[4]) != fields[4]) {
                auto program = read_program(std::string(fields[4]), run.environment);
                if (!program) {
                    return fail(fmt::format("the program that holds {} is lost", fields[0]));
                }
                listing.programs.push_back(std::move(*program));
            }
            listing.tests.back().program = listing.programs.size() - 1;
        }
        return listing;
    }

    Selection select(const Command& command, const Listing& listing,
                     const std::vector<const ListedTest*>& tests,
                     bool /*whole_group*/) const override {
        const ListedTest& first = *tests.front();
        Words selectors;
        Words alone;
        for (const ListedTest* test : tests) {
            const auto words = sys::split(test->selector, word_separator);
            if (selectors.empty() || selectors.back() != words.front()) {
                selectors.emplace_back(words.front());
            }
            alone.assign(words.begin() + 1, tests.size() == 1 ? words.end() : words.begin() + 1);
        }
        const auto selecting = [&](const Command& start, std::string_view key) {
            Parts parts = parts_of(start);
            parts["group"] = {first.group};
            parts["tests"] =
                text("join").empty() ? selectors : Words{sys::join(selectors, text("join"))};
            std::ranges::copy(alone, std::back_inserter(parts["tests"]));
            return fill(words(key), parts);
        };
        if (!first.program) {
            const bool special = !words("select_uncompiled").empty();
            return {selecting(command, special ? "select_uncompiled" : "select")};
        }
        const CompiledProgram& program = listing.programs.at(*first.program);
        Words shortcut{"/bin/sh", "-c", R"(cd "$0" && exec env "$@")", program.directory};
        std::ranges::copy(program.variables, std::back_inserter(shortcut));
        std::ranges::copy(selecting(Command(program.command, host::Caller{}), "select_compiled"),
                          std::back_inserter(shortcut));
        return {selecting(command, "select"), shortcut};
    }

    Words narrow(const Command& command, const Group& group) const override {
        // An option that leads may have changed the directory.
        if (group.name.empty() || words("narrow").empty() ||
            head_length(command) > command.position() + 2) {
            return command.words();
        }
        Parts parts = parts_of(command);
        parts["name"] = {group.name};
        parts["group"] = {group.path.starts_with('.') ? group.path : "./" + group.path};
        return fill(words("narrow"), parts);
    }

    bool leaves_unnamed(std::string_view program) const override {
        return find("unnamed") == nullptr || std::ranges::count(words("unnamed"), program) != 0;
    }

    bool can_follow(const Schedule& schedule) const override {
        return !schedule.only && !words(key_for(schedule)).empty();
    }

    Result<> steer(sandbox::Request& request, const std::string& /*exchange*/,
                   const Schedule& schedule) const override {
        if (!schedule.is_selection) {
            Parts parts = parts_of(Command(request.command, *request.caller));
            parts["seed"] = {std::to_string(schedule.seed % largest_seed + 1)};
            parts["workers"] = {std::to_string(schedule.workers)};
            request.command = fill(words(key_for(schedule)), parts);
        }
        return {};
    }

    LineFilter result_lines() const override {
        return [ended = std::make_shared<ResultPattern>(text("ended"))](std::string_view line) {
            return ended->match(line).count > 0;
        };
    }

    std::vector<TestResult> results(const std::string& /*exchange*/,
                                    std::string_view output) const override {
        const ResultPattern ending(text("ended"));
        const ResultPattern failing(text("failed"));
        const ResultPattern skipping(text("skipped"));
        std::vector<TestResult> results;
        for (const std::string_view line : sys::split(output, '\n')) {
            const auto [id, count] = ending.match(line);
            const std::uint64_t failed = count == 0 ? 0 : failing.match(line).count;
            const std::uint64_t skipped = count == 0 ? 0 : skipping.match(line).count;
            for (std::uint64_t i = 0; i < count; ++i) {
                results.push_back({id, i < failed             ? TestEnd::failed
                                       : i < failed + skipped ? TestEnd::skipped
                                                              : TestEnd::passed});
            }
        }
        return results;
    }

    bool adds_tests() const override { return text("adds_tests") == "true"; }
    int status_for_no_tests() const override {
        return static_cast<int>(sys::parse_number(text("status_for_no_tests")).value_or(0));
    }

private:
    /// Most runs need no description, so each is parsed at its first use.
    const policy::Node* find(std::string_view key) const {
        std::call_once(parsed_,
                       [&] { root_ = policy::parse_document(file_.content, file_.name).value(); });
        return root_.find(key);
    }

    std::string text(std::string_view key) const {
        const policy::Node* node = find(key);
        return node != nullptr ? node->text : "";
    }

    Words words(std::string_view key) const {
        Words all;
        if (const policy::Node* node = find(key)) {
            std::ranges::transform(node->children, std::back_inserter(all), &policy::Node::text);
        }
        return all;
    }

    static std::string_view key_for(const Schedule& schedule) {
        return schedule.workers > 1 ? "parallel" : name_of(schedule.order);
    }

    /// How many words lead up to the runner's options. rustup's +TOOLCHAIN, or options, may come
    /// before a subcommand.
    std::size_t head_length(const Command& command) const {
        const Words& all = command.words();
        const std::string leading = text("leading");
        const Words valued = words("valued");
        std::size_t index = command.position() + 1;
        while (index < all.size() && all[index].find_first_of("+-") == 0) {
            index += all[index] == leading || std::ranges::count(valued, all[index]) != 0 ? 2 : 1;
        }
        const Words subcommand = words("subcommand");
        const auto is_next = [&](const std::string& word) {
            return index < all.size() && all[index++] == word;
        };
        if (subcommand.empty() || !std::ranges::all_of(subcommand, is_next)) {
            return command.position() + 1;
        }
        if (!leading.empty() && index < all.size() && option_at(all, index).first == leading) {
            index += all[index] == leading ? 2 : 1;
        }
        return std::min(index, all.size());
    }

    Parts parts_of(const Command& command) const {
        const Words& all = command.words();
        const Words valued = words("valued");
        const Words replaced = words("replaced");
        std::size_t index = head_length(command);
        Parts parts{{"head", {all.begin(), all.begin() + static_cast<std::ptrdiff_t>(index)}}};
        for (const std::string side : {"", "later_"}) {
            Words& given = parts[side + "given"];
            Words& arguments = parts[side + "arguments"];
            Words& options = parts[side + "options"];
            bool verbatim = false;
            for (; index < all.size() && all[index] != "--"; ++index) {
                const std::string& word = all[index];
                Words taken{word};
                if (std::ranges::count(valued, word) != 0 && index + 1 < all.size()) {
                    taken.push_back(all[++index]);
                }
                given.insert(given.end(), taken.begin(), taken.end());
                verbatim = verbatim || (!word.empty() && word == text("verbatim"));
                if (!verbatim &&
                    std::ranges::count(replaced, word.substr(0, word.find('='))) != 0) {
                    continue;
                }
                arguments.insert(arguments.end(), taken.begin(), taken.end());
                if (verbatim || word.starts_with('-')) {
                    options.insert(options.end(), taken.begin(), taken.end());
                }
            }
            ++index;
        }
        return parts;
    }

    sys::EmbeddedFile file_;
    mutable std::once_flag parsed_;
    mutable policy::Node root_;
};

} // namespace

std::vector<const Runner*> described_runners() {
    static std::list<DescribedRunner> runners;
    std::vector<const Runner*> all;
    for (const sys::EmbeddedFile& file : sys::embedded_files()) {
        if (file.name.starts_with("descriptions/") && file.name.ends_with(".toml")) {
            all.push_back(&runners.emplace_back(file));
        }
    }
    return all;
}

} // namespace belljar::runners
