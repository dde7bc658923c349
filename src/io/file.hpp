#pragma once

#include <optional>
#include <string_view>

#include "comm/error_owner.hpp"
#include "io/defaults.hpp"
#include "io/hints.hpp"
#include "io/locks.hpp"
#include "io/mode.hpp"
#include "io/pending_writes.hpp"
#include "io/shared_pointer.hpp"
#include "io/storage.hpp"
#include "io/view.hpp"

namespace tutti::io {

/// What MPI_File_set_view is given. It is checked once all ranks are there to hear of a fault.
struct ViewRequest {
  std::optional<Offset> displacement;  ///< Nothing for MPI_DISPLACEMENT_CURRENT.
  const Datatype& etype;
  const Datatype& filetype;
  std::string_view representation;
  datatype::ArrayConstants constants{};
};

/// An open file. Its functions are the standard's, and those that are collective fail on all ranks
/// or on none. Reading and writing are in access.hpp.
class File final : public comm::ErrorOwner {
 public:
  /// Collective over an intracommunicator. `defaults` outlives the file.
  File(comm::Communicator& communicator, std::string_view name, Mode mode, const comm::Info* info,
       const Defaults& defaults);
  /// The file is closed even if this fails.
  void close();
  /// For a file that is still open when MPI ends, on this rank alone. It sees the nonblocking
  /// writes through, and fails if data was lost.
  void abandon();

  Mode mode() const { return mode_; }
  const Members& members() const { return members_; }
  Storage& storage() { return storage_; }

  const Hints& hints() const { return hints_; }
  Ref<comm::Info> info() const;
  void set_info(const comm::Info* info);

  const View& view() const { return *view_; }
  void set_view(const ViewRequest& request, const comm::Info* info);

  bool is_atomic() const { return atomic_; }
  /// Only in atomic mode.
  Locks& locks() { return *locks_; }
  void set_atomic(bool atomic);
  void sync();
  void set_size(Count size);
  void preallocate(Count size);

  /// The individual file pointer, as a position in the view.
  Count position() const { return position_; }
  void set_position(Count position) { position_ = position; }
  void seek(Offset offset, Whence whence);
  SharedPointer& shared_pointer() { return *shared_pointer_; }
  void seek_shared(Offset offset, Whence whence);

  /// `what` completes "cannot".
  void require_random_access(const char* what) const;
  void require(Direction direction) const;
  /// See Defaults::tolerate.
  void tolerate(std::string_view fault) const { defaults_.tolerate(fault); }

  PendingWrites& pending_writes() { return pending_writes_; }

  /// The split collective that is under way.
  struct Split {
    Direction direction = Direction::read;
    Ref<message::Request> request;
  };
  Split& split() { return split_; }

  /// Keeps `close` waiting while an access runs.
  class Use {
   public:
    explicit Use(File& file) : file_(&file) { ++file.uses_; }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() {
      if (--file_->uses_ == 0) file_->progress().notify_threads();
    }

   private:
    Ref<File> file_;
  };

 private:
  message::Progress& progress() const { return members_.channel().endpoint().progress(); }
  void open_everywhere();
  void await_writes();
  /// Fails if a nonblocking write has failed unheard, or else if `step` does. It runs either way.
  void settle_writes(void (Storage::*step)());
  void delete_on_close();
  /// `check` says whether this rank may.
  void change_size(Kind kind, Count size, void (Storage::*change)(Count),
                   const std::function<void()>& check);
  Count sought(Count current, Offset offset, Whence whence);
  Ref<const View> view_for(const ViewRequest& request, Offset displacement) const;
  /// Runs `step` on all ranks, and then takes the hints. True if the shared pointer has moved.
  bool settle(Kind kind, const comm::Info* info, const std::function<void()>& step);

  const Defaults& defaults_;
  Mode mode_;
  Members members_;
  Storage storage_;
  Hints hints_;
  Ref<const View> view_;
  Count position_ = 0;
  std::optional<SharedPointer> shared_pointer_;
  std::unique_ptr<Locks> locks_;  ///< From the first use of atomic mode on.
  PendingWrites pending_writes_;
  Split split_;
  int uses_ = 0;
  bool atomic_ = false;
  bool abandoned_ = false;
};

}  // namespace tutti::io
