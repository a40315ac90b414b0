// The only file that sees CLI11.
#include "belljar/cli/parser.hpp"

#include "belljar/sys/text.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace belljar::cli {
namespace {

/// The name of an option is "--jobs" or "-j,--jobs".
std::string_view long_name(const Option& option) { return sys::split(option.name, ',').back(); }

Result<> take(const Option& option, const std::string& value) {
    if (option.value.empty()) {
        return value == "true" ? option.take("") : fail("it takes no value");
    }
    const auto choices = sys::split(option.value, '|');
    if (choices.size() > 1 && std::ranges::count(choices, value) == 0) {
        return fail(fmt::format("\"{}\" is not one of {}", value, option.value));
    }
    return option.take(value);
}

class Parser {
public:
    explicit Parser(Invocation& invocation) : invocation_(invocation) {
        app_.set_help_flag();
        app_.prefix_command()->fallthrough()->require_subcommand(0, 1);
    }

    CommandLine parse(const std::vector<std::string>& words) {
        const auto separator = std::ranges::find(words, "--");
        head_.assign(words.begin(), separator);

        // Each subcommand costs start-up time, so CLI11 gets only those that a word names.
        for (const VerbEntry& entry : verbs()) {
            if (std::ranges::count(head_, entry.name) > 0) {
                app_.add_subcommand(std::string(entry.name));
            }
        }
        // Options may stand on either side of the verb, so a first pass only finds that.
        add(common_options(invocation_));
        scan();
        choose_verb();
        const std::size_t shared = line_.options.size();
        add(line_.verb->options());
        if (line_.entry->has_findings) {
            add({{"--format", "text|github", "github: also annotate the pull request",
                  store(invocation_.format)}});
        }
        add({{"-h,--help", "", "Show this text", turn_on(help_)},
             {"--version", "", "Show the version", turn_on(version_)}});
        if (!scan()) {
            note(fail(fmt::format("{} needs a value; see --help", head_.back())));
        }
        take_options(shared);

        // Without "--", the command starts at the first word that belongs to no option.
        const std::vector<std::string> left = app_.remaining(true);
        auto first = left.begin();
        for (; first != left.end() && first->size() > 1 && first->starts_with('-'); ++first) {
            note(unknown_option(*first));
        }
        line_.has_separator = first == left.end() && separator != words.end();
        invocation_.request.command.assign(
            line_.has_separator ? separator + 1 : separator - (left.end() - first), words.end());
        note(check_command(invocation_.request.command));

        if (help_ || version_) {
            line_.answer = help_ ? help() : "belljar " BELLJAR_VERSION "\n";
        }
        return std::move(line_);
    }

private:
    /// CLI11 compares each new option with all the others, which is a tenth of belljar's start-up.
    /// So it gets only those that a word could name, or all of them for --help.
    bool may_be_used(const Option& option) const {
        return std::ranges::any_of(head_, [name = long_name(option)](const std::string& word) {
            return word.starts_with("--") ? word.starts_with(name) || word.starts_with("--help")
                                          : word.starts_with('-');
        });
    }

    void add(std::vector<Option> options) {
        for (Option& option : options) {
            const auto record = [this, index = line_.options.size()](const CLI::results_t& given) {
                uses_.emplace_back(index, given.back().c_str()); // Less the NUL that scan() adds.
                return true;
            };
            if (may_be_used(option)) {
                app_.add_option(std::string(option.name), CLI::callback_t(record),
                                std::string(option.help))
                    ->type_name(std::string(option.value))
                    ->expected(option.value.empty() ? 0 : 1)
                    ->trigger_on_parse();
            }
            line_.options.push_back(std::move(option));
        }
    }

    /// Fills `uses_`. False if the last word is an option that lacks its value.
    bool scan() {
        std::vector<std::string> reversed(head_.rbegin(), head_.rend());
        for (std::string& word : reversed) {
            // CLI11 would take the next word as the value of "--name=".
            if (word.starts_with("--") && word.ends_with('=')) {
                word += '\0';
            }
        }
        uses_.clear();
        try {
            app_.parse(reversed);
        } catch (const CLI::ArgumentMismatch&) {
            return false;
        }
        return true;
    }

    void choose_verb() {
        line_.names_verb = !app_.get_subcommands().empty();
        const std::string name = line_.names_verb ? app_.get_subcommands()[0]->get_name() : "run";
        line_.entry = &*std::ranges::find(verbs(), name, &VerbEntry::name);
        line_.verb = line_.entry->make();
        if (line_.entry->command != TakesCommand::no) {
            add({runner_option(invocation_)});
        }
    }

    /// The first `shared` options are those that a replay command can repeat.
    void take_options(std::size_t shared) {
        for (const auto& [index, value] : uses_) {
            const Option& option = line_.options[index];
            const std::string name(long_name(option));
            if (const Result<> taken = take(option, value); !taken) {
                note(fail(fmt::format("{}: {}", name, taken.error().message)));
            }
            if (index < shared && name != "--report" && name != "--keep" && name != "--quiet") {
                invocation_.replay_flags.push_back(name);
                if (!option.value.empty()) {
                    invocation_.replay_flags.push_back(value);
                }
            }
        }
    }

    void note(const Result<>& result) {
        if (!result && !line_.first_mistake) {
            line_.first_mistake = result.error();
        }
    }

    Result<> unknown_option(std::string_view word) const {
        const std::string_view name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
        std::vector<std::string_view> names;
        std::ranges::transform(line_.options, std::back_inserter(names), long_name);
        const auto near = sys::closest(name, names);
        return fail(fmt::format(
            "unknown option {}; {}", name,
            near ? "did you mean " + *near + '?'
                 : "the command's own options go after --, and --help lists belljar's"));
    }

    Result<> check_command(const std::vector<std::string>& command) const {
        const VerbEntry& entry = *line_.entry;
        if (!line_.names_verb && !line_.has_separator && !command.empty()) {
            std::vector<std::string_view> names;
            std::ranges::transform(verbs(), std::back_inserter(names), &VerbEntry::name);
            const auto near = sys::closest(command[0], names);
            return fail(
                fmt::format("there is no verb \"{0}\"{1}\nTo run it as a command: belljar -- {0}",
                            command[0], near ? "; did you mean " + *near + '?' : ""));
        }
        if (entry.command == TakesCommand::yes && command.empty()) {
            return fail(fmt::format("no command to run; try `belljar {}-- pytest`, or --help",
                                    line_.names_verb ? std::string(entry.name) + ' ' : ""));
        }
        if (entry.command == TakesCommand::no && !command.empty()) {
            return fail(fmt::format("{} takes no command", entry.name));
        }
        return {};
    }

    std::string help() const {
        CLI::Formatter formatter;
        formatter.column_width(26);
        const std::string options = formatter.make_group("Options", false, app_.get_options());
        const VerbEntry& entry = *line_.entry;
        if (line_.names_verb) {
            return fmt::format("{}\nUsage: belljar {} [OPTIONS]{}\n{}", entry.summary, entry.name,
                               entry.command == TakesCommand::yes        ? " -- COMMAND..."
                               : entry.command == TakesCommand::optional ? " [-- COMMAND...]"
                                                                         : "",
                               options);
        }
        std::string text =
            "Run tests so that they cannot change real files, call services or see your variables\n"
            "Usage: belljar [OPTIONS] -- COMMAND...\n"
            "       belljar VERB [OPTIONS] [-- COMMAND...]\n\nVerbs:\n";
        for (const VerbEntry& each : verbs()) {
            text += fmt::format("  {:9}{}\n", each.name, each.summary);
        }
        return text + options;
    }

    Invocation& invocation_;
    std::vector<std::string> head_; ///< The words before "--".
    CLI::App app_;
    CommandLine line_;
    std::vector<std::pair<std::size_t, std::string>> uses_; ///< An option's index, and its value.
    bool help_ = false;
    bool version_ = false;
};

} // namespace

CommandLine parse(const std::vector<std::string>& words, Invocation& invocation) {
    return Parser(invocation).parse(words);
}

} // namespace belljar::cli
