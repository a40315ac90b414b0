#include "belljar/conditions/preloaded.hpp"

#include "belljar/sys/embedded.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include "preload/carrier.h"
#include "preload/executable.h"
#include "preload/variables.h"

#include <algorithm>

namespace belljar::conditions {

executable carry_library(sandbox::Request& request, const std::string& file,
                         std::string_view embedded) {
    plan::Options& options = request.options;
    const auto variables = plan::make_environment(request.policy, *request.caller, options, {});
    const bool has_path = variables && variables->contains("PATH");
    executable first{};
    inspect_executable(request.command.front().c_str(),
                       has_path ? variables->at("PATH").value.c_str() : "/bin:/usr/bin", &first);
    if (first.preload && std::ranges::count(options.library, file, &plan::LibraryFile::name) == 0) {
        options.library.push_back({file, sys::embedded(embedded)});
        options.additions.push_back({CARRIER_PRELOAD, "{lib}/" + file, ':'});
        options.additions.push_back({CARRIER_ASAN, CARRIER_ASAN_OPTION, ':'});
    }
    return first;
}

Result<std::unique_ptr<Preloaded>> Preloaded::attach(sandbox::Request& request,
                                                     const std::string& words,
                                                     std::vector<std::string> suspects) {
    auto notes = sandbox::Scratch::create();
    if (!notes) {
        return failure(notes);
    }
    const executable first = carry_library(request, CONDITIONS_LIBRARY, "conditions.so");
    plan::Options& options = request.options;
    if (first.preload) {
        options.exchange.push_back(notes->path());
        options.additions.push_back(
            {CONDITIONS_VARIABLE, fmt::format(KEY_NOTES "{}:{}", notes->path(), words), ':'});
    }
    const auto unreached =
        first.obstacle != nullptr ? std::optional<std::string>(first.name) : std::nullopt;
    return std::unique_ptr<Preloaded>(
        new Preloaded(std::move(*notes), unreached, std::move(suspects)));
}

std::vector<std::string> Preloaded::notes(std::string_view kind) const {
    std::vector<std::string> names;
    for (const std::string& note : sys::list_directory(notes_.path())) {
        if (note.starts_with(kind)) {
            names.push_back(note.substr(kind.size()));
        }
    }
    std::ranges::sort(names);
    return names;
}

std::vector<std::string> Preloaded::unreached() const {
    std::vector<std::string> names = notes(NOTE_UNREACHED);
    if (unreached_command_ && !std::ranges::binary_search(names, *unreached_command_)) {
        names.insert(names.begin(), *unreached_command_);
    }
    if (names.empty() && notes(NOTE_LOADED).empty()) {
        names.emplace_back("any program (is the temporary directory mounted noexec?)");
    }
    return names;
}

Result<> check_library(const Survey& survey, const std::string& words) {
    sandbox::Request request = survey.request;
    const auto effect = Preloaded::attach(request, words);
    if (!effect) {
        return failure(effect);
    }
    return check_passes(survey, request, "the command fails once belljar's library is preloaded");
}

} // namespace belljar::conditions
