#include "io/file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

namespace tutti::io {
namespace {

void check_mode(Mode mode) {
  const auto refuse = [](const char* reason) { fail(ErrorClass::amode, "amode {}", reason); };
  if (mode.has(Mode::unknown)) refuse("has a bit that is no file mode");
  if (!std::has_single_bit(static_cast<unsigned>(
          mode.bits & (Mode::read_only | Mode::read_write | Mode::write_only)))) {
    refuse("must have just one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY");
  }
  if (mode.has(Mode::read_only) && (mode.has(Mode::create) || mode.has(Mode::exclusive))) {
    refuse("cannot have MPI_MODE_CREATE or MPI_MODE_EXCL with MPI_MODE_RDONLY");
  }
  if (mode.has(Mode::read_write) && mode.has(Mode::sequential)) {
    refuse("cannot have MPI_MODE_SEQUENTIAL with MPI_MODE_RDWR");
  }
}

Ref<const View> plain_view(const Defaults& defaults) {
  const Ref<const Datatype> byte = datatype::make_basic(datatype::Basic::byte);
  return make_ref<View>(ViewArguments{0, byte, byte, defaults.find("native")}, true);
}

}  // namespace

File::File(comm::Communicator& communicator, std::string_view name, Mode mode,
           const comm::Info* info, const Defaults& defaults)
    : ErrorOwner(comm::OwnerKind::file, &defaults.error_handler()),
      defaults_(defaults),
      mode_(mode),
      members_(communicator),
      storage_(communicator.channel().endpoint(), name),
      hints_(members_.size(), members_.hosts()),
      view_(plain_view(defaults)) {
  members_.require_same(Kind::file_open, "amode", mode.bits, [&] {
    check_mode(mode);
    hints_.update_at_opening(info);
  });
  shared_pointer_.emplace(members_);
  open_everywhere();
}

// One rank goes first, so that a new file is made once, and all agree on where its end is.
void File::open_everywhere() {
  const bool first = shared_pointer_->is_kept_here();
  platform::Opening opening{.reads = !mode_.has(Mode::write_only),
                            .writes = !mode_.has(Mode::read_only),
                            .creates = first && mode_.has(Mode::create)};
  opening.must_be_new = opening.creates && mode_.has(Mode::exclusive);
  opening.permissions = hints_.permissions.value_or(opening.permissions);
  const auto open_first = [&] {
    if (!first) return;
    storage_.open(opening);
    if (mode_.has(Mode::append)) position_ = storage_.size();
    shared_pointer_->set(position_);
  };
  members_.together(Kind::file_open, open_first, {&position_, 1});

  Hints::Common common = hints_.common();
  const auto open_others = [&] {
    if (!first) storage_.open(opening);
    if (!hints_.access_style.empty()) storage_.expect(hints_.reading_order());
  };
  members_.together(Kind::file_open, open_others, common);
  hints_.set_common(common);
}

void File::close() {
  progress().wait_until([this] { return uses_ == 0; });
  const Ref<message::Request> unended = std::exchange(split_.request, {});
  Failure failure;
  failure.attempt([&] {
    members_.together(Kind::file_close, [&] {
      storage_.close();
      if (unended && unended->status().error != ErrorClass::success) {
        throw Error(unended->status().error, unended->failure());
      }
    });
  });
  shared_pointer_.reset();
  if (mode_.has(Mode::delete_on_close)) {
    members_.together(Kind::file_close, [&] {
      if (members_.rank() == 0) storage_.remove();
    });
  }
  failure.raise();
}

Ref<comm::Info> File::info() const {
  constexpr std::size_t longest_value = 255;  // In the ABI that allows the least.
  Ref<comm::Info> info = hints_.to_info();
  if (storage_.name().size() <= longest_value) info->set("filename", storage_.name());
  return info;
}

bool File::settle(Kind kind, const comm::Info* info, const std::function<void()>& step) {
  Hints hints = hints_;
  hints.update(info);
  Hints::Common common = hints.common();
  std::vector<Count> votes(common.begin(), common.end());
  votes.push_back(shared_pointer_->has_moved() ? 1 : 0);
  members_.together(kind, step, votes);
  std::copy_n(votes.begin(), common.size(), common.begin());
  hints.set_common(common);
  if (hints.access_style != hints_.access_style) storage_.expect(hints.reading_order());
  hints_ = std::move(hints);
  return votes.back() != 0;
}

void File::set_info(const comm::Info* info) {
  settle(Kind::file_set_info, info, [] {});
}

Ref<const View> File::view_for(const ViewRequest& request, Offset displacement) const {
  if (!request.displacement && !mode_.has(Mode::sequential)) {
    fail(ErrorClass::arg, "disp is MPI_DISPLACEMENT_CURRENT, which needs MPI_MODE_SEQUENTIAL");
  }
  if (!request.filetype.committed()) {
    fail(ErrorClass::type, "filetype is {}, which is not committed",
         request.filetype.description());
  }
  const Representation* representation = defaults_.find(request.representation);
  if (representation == nullptr) {
    fail(ErrorClass::unsupported_datarep, "datarep is '{}', which has not been registered",
         request.representation);
  }
  return make_ref<View>(ViewArguments{displacement, &request.etype, &request.filetype,
                                      representation, request.constants},
                        !mode_.has(Mode::read_only));
}

void File::set_view(const ViewRequest& request, const comm::Info* info) {
  const Count current = mode_.has(Mode::sequential) ? shared_pointer_->agreed_position() : 0;
  Ref<const View> view;
  const bool moved = settle(Kind::file_set_view, info, [&] {
    view = view_for(request,
                    request.displacement ? *request.displacement : view_->file_offset(current));
  });
  view_ = std::move(view);
  position_ = 0;
  // Some libraries set a view for each access, and never use the shared pointer.
  if (moved) members_.together(Kind::file_set_view, [&] { shared_pointer_->set(0); });
}

void File::set_atomic(bool atomic) {
  members_.require_same(Kind::file_set_atomicity, "flag", atomic ? 1 : 0, [] {});
  atomic_ = atomic;
}

// A rank's data may have gone through any other, so each needs to know that all have succeeded.
void File::sync() {
  members_.together(Kind::file_sync, [&] {
    if (!mode_.has(Mode::read_only)) storage_.flush();
  });
  storage_.reconcile();
}

void File::set_size(Count size) { change_size(Kind::file_set_size, size, &Storage::resize); }

void File::preallocate(Count size) { change_size(Kind::file_preallocate, size, &Storage::reserve); }

void File::change_size(Kind kind, Count size, void (Storage::*change)(Count)) {
  members_.require_same(kind, "size", size, [&] {
    if (size < 0) fail(ErrorClass::arg, "size is {}, but must not be negative", size);
    require(Direction::write);
    require_random_access("set the size of");
    storage_.reconcile();
  });
  members_.together(kind, [&] {
    if (members_.rank() == 0) (storage_.*change)(size);
  });
  storage_.reconcile();
}

Count File::sought(Count current, Offset offset, Whence whence) {
  if (whence == Whence::set) return view_->advanced(0, offset);
  if (whence == Whence::current) return view_->advanced(current, offset);
  const Count size = storage_.size();
  return view_->advanced(view_->end_position(size), offset);
}

void File::seek(Offset offset, Whence whence) {
  require_random_access("seek in");
  position_ = sought(position_, offset, whence);
}

void File::seek_shared(Offset offset, Whence whence) {
  const auto way = static_cast<Count>(whence);
  std::array bounds{offset, ~offset, way, ~way};
  members_.together(
      Kind::file_seek_shared, [&] { require_random_access("seek in"); }, bounds);
  if (bounds[0] != ~bounds[1]) refuse_difference("offset");
  if (bounds[2] != ~bounds[3]) refuse_difference("whence");
  members_.together(Kind::file_seek_shared, [&] {
    SharedPointer& pointer = *shared_pointer_;
    if (pointer.is_kept_here()) pointer.set(sought(pointer.advance(0), offset, whence));
  });
}

void File::require_random_access(const char* what) const {
  if (!mode_.has(Mode::sequential)) return;
  fail(ErrorClass::unsupported_operation, "cannot {} '{}', which is open with MPI_MODE_SEQUENTIAL",
       what, storage_.name());
}

void File::require(Direction direction) const {
  if (direction == Direction::write && mode_.has(Mode::read_only)) {
    fail(ErrorClass::read_only, "cannot change '{}', which is open with MPI_MODE_RDONLY",
         storage_.name());
  }
  if (direction == Direction::read && mode_.has(Mode::write_only)) {
    fail(ErrorClass::access, "cannot read '{}', which is open with MPI_MODE_WRONLY",
         storage_.name());
  }
}

}  // namespace tutti::io
