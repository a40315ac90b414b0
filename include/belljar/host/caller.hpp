#pragma once

#include "belljar/sys/result.hpp"

#include <sys/types.h>

#include <map>

namespace belljar::host {

using Environment = std::map<std::string, std::string, std::less<>>;

/// Who started belljar, where, and with what.
struct Caller {
    Environment environment;
    std::string directory; ///< The working directory, with no links in it.
    std::string home;      ///< $HOME, else the account's; absolute. Empty if there is neither.
    std::string user;
    bool user_inherited = false; ///< The account is not in /etc/passwd, so `user` is $USER.
    uid_t uid = 0;

    /// Null if the variable is not set.
    const std::string* variable(std::string_view name) const;

    /// $XDG_CACHE_HOME, else ~/.cache; empty if the caller has neither.
    std::string cache_directory() const;
    /// $XDG_CONFIG_HOME, else ~/.config; empty if the caller has neither.
    std::string config_directory() const;
};

Result<Caller> this_caller();

} // namespace belljar::host
