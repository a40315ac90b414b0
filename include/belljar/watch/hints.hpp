#pragma once

#include "belljar/plan/restrictions.hpp"
#include "belljar/sys/fd.hpp"
#include "belljar/watch/hints.h"

namespace belljar::watch {

/// The launcher's and the supervisor's side of hints.h.
class Hints {
public:
    /// Those that a run starts with. Where an observer is to hear of writes, only the private
    /// directories are free. A nested run's library asks about everything.
    Hints(const plan::Restrictions& rules, bool observed, bool nested);

    /// The library as it was built, with no hints in it.
    static std::string_view library();
    /// Puts these hints in a copy of that. Returns false, with errno set, if it cannot.
    bool write_to(int library) const;

    /// From now on, changes also go to this copy of the library.
    void publish_in(sys::Fd file) { file_ = std::move(file); }
    bool is_published() const { return static_cast<bool>(file_); }

    void add_name(std::string_view name);
    void add_directory(std::uint64_t inode);
    void add_stand_in(std::uint64_t inode) { add_bit(belljar_stand_in_bit(inode)); }
    /// False if nothing that has one of the path's names is hidden or has entered the shadow.
    bool has_name_in(std::string_view path) const;

private:
    void add_place(char kind, std::string_view path);
    void add_entrance(std::string_view path);
    void add_places(const plan::Restrictions& rules, bool observed);
    void add_overlays(const plan::Restrictions& rules);
    void add_glob(std::string_view name);
    void add_row(const plan::Row& row);
    bool add_bit(std::uint32_t bit);
    void next_generation();
    void publish(const void* part, std::size_t size) const;

    belljar_hints hints_{BELLJAR_HINTS_START};
    std::size_t places_size_ = 0;
    sys::Fd file_;
};

} // namespace belljar::watch
