// Finds the withheld variables that steer a service which `connect` lists.
#include "belljar/plan/environment.hpp"
#include "belljar/policy/address.hpp"
#include "belljar/policy/entries.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::plan {
namespace {

/// Each field is a list of patterns between spaces.
struct Service {
    std::string_view addresses; ///< Its usual ports, and the names of its sockets.
    std::string_view schemes;   ///< Of URLs that mean those when they give no port.
    std::string_view servers;   ///< Variables without which a client goes to the usual address.
    std::string_view databases; ///< Variables that choose among what one server holds.
};

constexpr Service services[] = {
    {"5432 .s.PGSQL.*", "postgres* postgis pgsql", "PGHOST PGHOSTADDR PGPORT POSTGRES_UR[IL]",
     "PGDATABASE PGUSER PGSERVICE PGSERVICEFILE PGOPTIONS POSTGRES*_DB POSTGRES*_DATABASE"},
    {"3306 mysql*.sock", "mysql* mariadb*", "MYSQL_HOST MYSQL_*PORT MYSQL_UR[IL]",
     "MYSQL_DB MYSQL_DATABASE MARIADB_DATABASE MYSQL_GROUP_SUFFIX"},
    {"6379 redis*.sock valkey*.sock", "redis* valkey*", "REDIS_HOST REDIS_PORT REDIS_UR[IL]",
     "REDIS_DB REDIS_DATABASE REDIS_*PREFIX REDIS_NAMESPACE"},
    {"27017 mongodb-*.sock", "mongodb*", "MONGO*_HOST MONGO*_PORT MONGO*_UR[IL]",
     "MONGO*_DB MONGO*_DATABASE MONGO*_DB*NAME"},
    {"5672", "amqp*", "AMQP_UR[IL] RABBITMQ_UR[IL]", "AMQP_VHOST RABBITMQ_*VHOST"},
    {"1433", "mssql* sqlserver", "SQLCMDSERVER", "SQLCMDDBNAME MSSQL_DB MSSQL_DATABASE"},
};

/// What frameworks read, whichever database they use.
constexpr Service any_database = {
    .servers =
        "DATABASE_UR[IL] TEST_DATABASE_UR[IL] DATABASE_TEST_UR[IL] DB_UR[IL] DB_HOST DB_PORT "
        "DB_CONNECTION SQLALCHEMY_DATABASE_URI SPRING_DATASOURCE_URL SPRING_PROFILES_ACTIVE "
        "DJANGO_SETTINGS_MODULE RAILS_ENV RACK_ENV APP_ENV NODE_ENV MIX_ENV",
    .databases = "DB_NAME DB_DATABASE DB_SCHEMA DATABASE_NAME TEST_DB_NAME TEST_DATABASE_NAME"};

constexpr Service web = {.addresses = "80 443", .schemes = "http https ws wss"};

bool lists(std::string_view patterns, std::string_view word) {
    return !word.empty() && std::ranges::any_of(sys::split(patterns, ' '), [&](auto pattern) {
        return name_matches(std::string(pattern), std::string(word));
    });
}

bool is_socket(const policy::Address& address) { return address.host.find_first_of("/@") == 0; }

/// Null if the address does not tell.
const Service* service_at(const policy::Address& address) {
    const std::string place = is_socket(address) ? std::string(sys::base_name(address.host))
                                                 : std::to_string(address.port);
    const auto* found = std::ranges::find_if(
        services, [&](const Service& service) { return lists(service.addresses, place); });
    if (found != std::end(services)) {
        return found;
    }
    return lists(web.addresses, place) ? &web : nullptr;
}

bool is_same_host(std::string_view host, const policy::Address& address) {
    const auto is_local = [](std::string_view name) {
        return name.empty() || name.starts_with("%2F") || name.starts_with("127.") ||
               lists("localhost ::1 0.0.0.0", name);
    };
    if (host.starts_with('[')) {
        host = host.substr(1, host.size() - 2);
    }
    return host == address.host ||
           (is_local(host) && (is_socket(address) || is_local(address.host)));
}

/// For each part of a URL or a connection string that may be a HOST or a HOST:PORT.
bool any_word(std::string_view text, const auto& wanted) {
    for (std::size_t at = 0; at <= text.size();) {
        const std::size_t end = std::min(text.find_first_of("/@?&,;=() \"'", at), text.size());
        if (wanted(text.substr(at, end - at))) {
            return true;
        }
        at = end + 1;
    }
    return false;
}

/// Whether the value is a URL that leads to the address with no need of a port.
bool is_url_of(std::string_view value, const policy::Address& address, const Service* service) {
    const std::size_t mark = value.find("://");
    if (mark == sys::npos) {
        return false;
    }
    std::string_view scheme = value.substr(0, mark);
    scheme.remove_prefix(scheme.rfind(':') + 1); // As in jdbc:postgresql.
    const std::string_view host = policy::host_and_port(value);
    if (!is_socket(address) && address.port == 0) {
        return !host.empty() && is_same_host(host.substr(0, host.rfind(':')), address);
    }
    return service != nullptr && lists(service->schemes, scheme) && is_same_host(host, address);
}

bool names_address(const std::string& name, const std::string& value,
                   const policy::Address& address) {
    if (is_socket(address)) {
        return value.find(address.host) != sys::npos;
    }
    const std::string port = std::to_string(address.port);
    const bool speaks_of_port = name.ends_with("PORT") || value.find("port=") != sys::npos ||
                                value.find("Port=") != sys::npos;
    return address.port != 0 && any_word(value, [&](std::string_view word) {
               return (speaks_of_port && word == port) ||
                      (word.ends_with(':' + port) &&
                       is_same_host(word.substr(0, word.rfind(':')), address));
           });
}

bool steers(const std::string& name, const std::string& value, const policy::Address& address) {
    const Service* service = service_at(address);
    if (names_address(name, value, address) || is_url_of(value, address, service)) {
        return true;
    }
    const auto chooses = [&](const Service& each) { return lists(each.databases, name); };
    if (service == nullptr) {
        return chooses(any_database) || std::ranges::any_of(services, chooses);
    }
    return service != &web && (chooses(*service) || lists(service->servers, name) ||
                               chooses(any_database) || lists(any_database.servers, name));
}

bool is_left_out_on_purpose(const std::string& name, const policy::Policy& policy) {
    return std::ranges::count(policy.unset, name, &policy::NameRule::name) > 0 ||
           std::ranges::any_of(policy.audit_ignore, [&](const policy::NameRule& rule) {
               return rule.origin.layer != policy::Layer::preset && name_matches(rule.name, name);
           });
}

} // namespace

Result<> check_services(const policy::Policy& policy, const host::Caller& caller,
                        const Variables& variables) {
    if (policy.connect.empty() || policy.network.value == policy::Network::private_) {
        return {};
    }
    std::string findings;
    std::vector<std::string> names;
    std::vector<std::string> settings;
    for (const std::string& name : withheld(caller, variables)) {
        const std::string& value = *caller.variable(name);
        const auto address = std::ranges::find_if(
            policy.connect, [&](const policy::Address& each) { return steers(name, value, each); });
        if (address != policy.connect.end() && !value.empty() &&
            !is_left_out_on_purpose(name, policy)) {
            findings += fmt::format("{} is withheld, but may choose what tests use at {}{} ({}).\n",
                                    sys::printable(name), sys::printable(address->host),
                                    address->port == 0 ? "" : fmt::format(":{}", address->port),
                                    address->origin.text);
            names.push_back(policy::cited(name));
            settings.push_back("set." + names.back() + " = \"...\"");
        }
    }
    if (names.empty()) {
        return {};
    }
    return fail(fmt::format(
        "{0}Tests could fall back to a database that holds real data. Decide in belljar.toml.\n"
        "To name the test database, under [env]:\n    {1}\n"
        "If your own value names it, under [env]:\n    pass = [{2}]\n"
        "If tests are safe without it, under [audit]:\n    ignore = [{2}]",
        findings, sys::join(settings, "\n    "), sys::join(names, ", ")));
}

} // namespace belljar::plan
