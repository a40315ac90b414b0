#include "belljar/plan/ledgers.hpp"

#include "belljar/sys/path.hpp"

namespace belljar::plan {

std::string Ledger::pattern() const { return glob.empty() ? path : sys::join_path(path, glob); }

Ledgers::Ledgers(const std::vector<Rule>& rules) {
    for (const Rule& rule : rules) {
        if (rule.kind != policy::PathClass::protect) {
            continue;
        }
        add({rule.file.path, rule.glob, rule.origin.text, rule.file.type});
        if (!rule.file.links.empty()) {
            // The ledger's owner may point the link elsewhere while the run lasts.
            add({rule.written, rule.glob, rule.origin.text, host::FileType::link});
        }
    }
}

void Ledgers::add(Ledger ledger) {
    patterns_.add(ledger.path, ledger.glob, ledgers_.size());
    ledgers_.push_back(std::move(ledger));
}

const Ledger* Ledgers::covering(std::string_view path) const {
    if (const Ledger* ledger = find(patterns_.covering(path))) {
        return ledger;
    }
    for (const std::string_view suffix : {"-wal", "-shm", "-journal"}) {
        if (path.ends_with(suffix)) {
            const Ledger* database =
                find(patterns_.covering(path.substr(0, path.size() - suffix.size())));
            const bool is_directory = database != nullptr && database->glob.empty() &&
                                      database->type == host::FileType::directory;
            return is_directory ? nullptr : database;
        }
    }
    return nullptr;
}

const Ledger* Ledgers::beneath(std::string_view path) const {
    return find(patterns_.beneath(path));
}

const Ledger* Ledgers::rooted_beneath(std::string_view path) const {
    return find(patterns_.rooted_beneath(path));
}

const Ledger* Ledgers::reached_by(const std::string& path, const host::Disk& disk) const {
    const Ledger* named = covering(sys::normal_path(path));
    return named != nullptr || empty() ? named : covering(disk.resolve(path).path);
}

} // namespace belljar::plan
