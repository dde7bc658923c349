#include "io/file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

namespace tutti::io {
namespace {

void check_mode(Mode mode) {
  const auto refuse = [](const char* reason) { fail(ErrorClass::amode, "amode {}", reason); };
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
    if (mode.undefined_bits != 0) tolerate("amode has a bit that is no file mode");
    hints_.update_at_opening(info);
  });
  shared_pointer_.emplace(members_);
  open_everywhere();
}

// One rank goes first, so that a new file is made once, and all agree on its end and its stripes.
void File::open_everywhere() {
  const bool first = shared_pointer_->is_kept_here();
  platform::Opening opening{.reads = !mode_.has(Mode::write_only),
                            .writes = !mode_.has(Mode::read_only),
                            .creates = first && mode_.has(Mode::create),
                            .striping = hints_.wanted_striping};
  opening.must_be_new = opening.creates && mode_.has(Mode::exclusive);
  opening.permissions = hints_.permissions.value_or(opening.permissions);
  std::array<Count, 3> found{};
  const auto open_first = [&] {
    if (!first) return;
    storage_.open(opening);
    const platform::Striping striping = storage_.striping();
    found = {mode_.has(Mode::append) ? storage_.size() : 0, striping.unit, striping.factor};
    shared_pointer_->set(found[0]);
  };
  members_.together(Kind::file_open, open_first, found);
  position_ = found[0];
  hints_.set_striping({found[1], found[2]});

  Hints::Common common = hints_.common();
  const auto open_others = [&] {
    if (!first) storage_.open(opening);
    if (!hints_.access_style.empty()) storage_.expect(hints_.reading_order());
  };
  members_.together(Kind::file_open, open_others, common);
  hints_.set_common(common);
}

void File::await_writes() {
  if (pending_writes_.all_have_ended()) return;
  progress().wait_until(
      [this] { return pending_writes_.all_have_ended(); },
      [this](message::Standstill& standstill) { pending_writes_.explain(standstill); });
}

void File::settle_writes(void (Storage::*step)()) {
  await_writes();
  Failure failure = pending_writes_.take_failures();
  try {
    (storage_.*step)();
  } catch (const Error& error) {
    failure.note(error);
  }
  failure.raise();
}

void File::close() {
  await_writes();
  progress().wait_until([this] { return uses_ == 0; });
  split_ = {};
  Failure failure;
  failure.attempt(
      [&] { members_.together(Kind::file_close, [&] { settle_writes(&Storage::close); }); });
  shared_pointer_.reset();
  locks_.reset();
  if (mode_.has(Mode::delete_on_close)) {
    members_.together(Kind::file_close, [&] { delete_on_close(); });
    if (members_.rank() != 0) storage_.notice_removal();
  }
  failure.raise();
}

void File::delete_on_close() {
  try {
    if (members_.rank() == 0) storage_.remove();
  } catch (const Error& error) {
    // Of ranks that have each opened the file by themselves, only the first finds it.
    if (error.error_class() != ErrorClass::no_such_file) throw;
  }
}

void File::abandon() {
  if (!std::exchange(abandoned_, true)) settle_writes(&Storage::close);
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
  if (request.etype.size() > 0 && request.etype.true_lower_bound() < 0) {
    tolerate("etype has a negative displacement");
  }
  if (request.filetype.size() > 0 && request.filetype.extent() < 0) {
    tolerate("filetype has a negative extent");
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
  if (atomic && !locks_) {
    locks_ = std::make_unique<Locks>(members_, storage_, !mode_.has(Mode::read_only));
  }
  atomic_ = atomic;
}

// A rank's data may have gone through any other, so each needs to know that all have succeeded.
void File::sync() {
  members_.together(Kind::file_sync, [&] {
    if (!mode_.has(Mode::read_only)) settle_writes(&Storage::flush);
  });
}

void File::set_size(Count size) {
  change_size(Kind::file_set_size, size, &Storage::resize, [&] {
    require(Direction::write);
    require_random_access("set the size of");
  });
}

void File::preallocate(Count size) {
  change_size(Kind::file_preallocate, size, &Storage::reserve, [&] {
    if (size > 0) require(Direction::write);
    if (mode_.has(Mode::read_only) || mode_.has(Mode::sequential)) {
      tolerate(
          "space is allocated for a file that is open with MPI_MODE_RDONLY or MPI_MODE_SEQUENTIAL");
    }
  });
}

void File::change_size(Kind kind, Count size, void (Storage::*change)(Count),
                       const std::function<void()>& check) {
  members_.require_same(kind, "size", size, [&] {
    if (size < 0) fail(ErrorClass::arg, "size is {}, but must not be negative", size);
    check();
    await_writes();
  });
  members_.together(kind, [&] {
    if (members_.rank() == 0) (storage_.*change)(size);
  });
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
    if (!pointer.is_kept_here()) return;
    const Count position = sought(pointer.advance(0), offset, whence);
    // Ranks add to the pointer before they can check it, so it must stay far from overflowing.
    if (position > largest_file) refuse_distance();
    pointer.set(position);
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
