#include "belljar/audit/log.hpp"

#include "preload/log.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>
#include <optional>

namespace belljar::audit {
namespace {

std::string_view bytes_of(const log_entry& entry) {
    return {reinterpret_cast<const char*>(&entry + 1), entry.size};
}

std::string_view text_at(const shared_log& log, log_id id) {
    const log_entry* entry = log_entry_at(&log, id);
    return entry != nullptr && entry->type == LOG_TEXT ? bytes_of(*entry) : "";
}

std::optional<Event> event_in(const shared_log& log, const log_entry& entry) {
    log_event raw{};
    if (entry.size != sizeof raw) {
        return std::nullopt;
    }
    std::memcpy(&raw, bytes_of(entry).data(), sizeof raw);
    Event event{.subject = text_at(log, raw.subject),
                .program = text_at(log, raw.program),
                .test = text_at(log, raw.test),
                .file = text_at(log, raw.file),
                .line = raw.line,
                .value = raw.value,
                .by_script = raw.by_script != 0};
    switch (entry.type) {
    case LOG_READ: event.kind = Event::Kind::read; return event;
    case LOG_MENTION: event.kind = Event::Kind::mention; return event;
    case LOG_COPY: event.kind = Event::Kind::copy; return event;
    case LOG_UNOBSERVED: event.kind = Event::Kind::unobserved; return event;
    case LOG_RUN: event.kind = Event::Kind::run; return event;
    default: return std::nullopt;
    }
}

} // namespace

void Log::Detach::operator()(shared_log* log) const { ::munmap(log, sizeof *log); }

Result<Log> Log::create(const std::set<std::string>& known, bool all_names) {
    constexpr std::string_view what = "cannot make the audit's log in the temporary directory";
    auto directory = sandbox::Scratch::create();
    if (!directory) {
        return failure(directory);
    }
    Log log(std::move(*directory));
    const sys::Fd file(::open(log.path().c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    // A page for which the disk has no room would end an audited process with SIGBUS.
    if (const int error = file ? ::posix_fallocate(file.get(), 0, sizeof(shared_log)) : errno) {
        return fail_errno(what, error);
    }
    void* mapped =
        ::mmap(nullptr, sizeof(shared_log), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (mapped == MAP_FAILED) {
        return fail_errno(what);
    }
    log.shared_.reset(static_cast<shared_log*>(mapped));
    log.shared_->all_names = all_names ? 1 : 0;
    for (const std::string& name : known) {
        log.shared_->last_known = log_add(log.shared_.get(), LOG_TEXT, name.data(), name.size());
    }
    return log;
}

bool Log::joined() const { return shared_->joined != 0; }

bool Log::observed() const { return shared_->observed != 0; }

bool Log::read(const std::function<void(const Event&)>& visit) const {
    bool whole = shared_->overflowed == 0;
    for (const log_id id : shared_->slots) {
        if (id == 0) {
            continue;
        }
        const log_entry* entry = log_entry_at(shared_.get(), id);
        whole = whole && entry != nullptr;
        if (const auto event = entry != nullptr ? event_in(*shared_, *entry) : std::nullopt) {
            visit(*event);
        }
    }
    return whole;
}

} // namespace belljar::audit
