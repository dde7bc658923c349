// One-sided calls and files. Every window is the whole receive buffer, and every access goes to its
// start.

#include "cli/replay/player/player.hpp"

namespace tutti::player {
namespace {

int assertions_of(const Event& event) {
  const auto mode = [&](Count bit, int value) { return (event.flags & bit) != 0 ? value : 0; };
  return mode(flag::no_check, MPI_MODE_NOCHECK) | mode(flag::no_store, MPI_MODE_NOSTORE) |
         mode(flag::no_put, MPI_MODE_NOPUT) | mode(flag::no_precede, MPI_MODE_NOPRECEDE) |
         mode(flag::no_succeed, MPI_MODE_NOSUCCEED);
}

/// The widest integer that divides so many bytes, and how many of it they are.
std::pair<MPI_Datatype, Count> integers_in(Count bytes) {
  if (bytes % 8 == 0) return {MPI_UINT64_T, bytes / 8};
  if (bytes % 4 == 0) return {MPI_UINT32_T, bytes / 4};
  if (bytes % 2 == 0) return {MPI_UINT16_T, bytes / 2};
  return {MPI_UINT8_T, bytes};
}

void open_epoch(const Event& event, MPI_Win window) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Win_get_group(window, &group);
  group = subgroup(group, event.first);
  (event.verb == Verb::win_post ? MPI_Win_post : MPI_Win_start)(group, assertions_of(event),
                                                                window);
  MPI_Group_free(&group);
}

void lock(const Event& event, MPI_Win window) {
  if (event.peer == replay::wildcard) {
    MPI_Win_lock_all(assertions_of(event), window);
  } else {
    MPI_Win_lock((event.flags & flag::exclusive) != 0 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED,
                 to_rank(event.peer), assertions_of(event), window);
  }
}

}  // namespace

void Player::play_window(const Event& event) {
  if (event.verb == Verb::win_create) {
    MPI_Win made = MPI_WIN_NULL;
    MPI_Win_create(shared_.received, shared_.trace.buffer_bytes(), 1, MPI_INFO_NULL,
                   handle<MPI_Comm>(event.object), &made);
    return keep(event.made, made);
  }
  MPI_Win& window = handle<MPI_Win>(event.object);
  const auto one_or_all = [&](auto one, auto all) {
    event.peer == replay::wildcard ? all(window) : one(to_rank(event.peer), window);
  };
  switch (event.verb) {
    case Verb::win_free: MPI_Win_free(&window); break;
    case Verb::win_fence: MPI_Win_fence(assertions_of(event), window); break;
    case Verb::win_post:
    case Verb::win_start: return open_epoch(event, window);
    case Verb::win_complete: MPI_Win_complete(window); break;
    case Verb::win_wait: MPI_Win_wait(window); break;
    case Verb::win_lock: return lock(event, window);
    case Verb::win_unlock: return one_or_all(MPI_Win_unlock, MPI_Win_unlock_all);
    case Verb::win_flush: return one_or_all(MPI_Win_flush, MPI_Win_flush_all);
    case Verb::win_flush_local: return one_or_all(MPI_Win_flush_local, MPI_Win_flush_local_all);
    default: return play_access(event, window);
  }
}

void Player::play_access(const Event& event, MPI_Win window) {
  const auto [type, count] = integers_in(checked_bytes(event.bytes));
  const int target = to_rank(event.peer);
  const MPI_Aint start = 0;
  void* const sent = shared_.sent;
  void* const fetched = shared_.received;
  const auto access = [&](auto plain, auto with_request, auto... arguments) {
    event.form == Form::blocking ? plain(arguments..., window)
                                 : with_request(arguments..., window, &request(event).handle);
  };
  switch (event.verb) {
    case Verb::put:
      return access(MPI_Put_c, MPI_Rput_c, sent, count, type, target, start, count, type);
    case Verb::get:
      return access(MPI_Get_c, MPI_Rget_c, sent, count, type, target, start, count, type);
    case Verb::accumulate:
      return access(MPI_Accumulate_c, MPI_Raccumulate_c, sent, count, type, target, start, count,
                    type, MPI_SUM);
    case Verb::get_accumulate:
      return access(MPI_Get_accumulate_c, MPI_Rget_accumulate_c, sent, count, type, fetched, count,
                    type, target, start, count, type,
                    (event.flags & flag::only_reads) != 0 ? MPI_NO_OP : MPI_SUM);
    case Verb::fetch_and_op:
      MPI_Fetch_and_op(sent, fetched, type, target, start,
                       (event.flags & flag::only_reads) != 0 ? MPI_NO_OP : MPI_SUM, window);
      break;
    default: MPI_Compare_and_swap(sent, sent, fetched, type, target, start, window);
  }
}

// The file takes what is written and has all that is read, and each rank has a part of its own.
void Player::play_file(const Event& event) {
  if (event.verb == Verb::file_open) {
    MPI_File made = MPI_FILE_NULL;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(handle<MPI_Comm>(event.object), "/dev/zero", MPI_MODE_RDWR, MPI_INFO_NULL, &made);
    return keep(event.made, made);
  }
  MPI_File& file = handle<MPI_File>(event.object);
  const bool is_collective = (event.flags & flag::collective) != 0;
  const auto access = [&](auto blocking, auto nonblocking) {
    const MPI_Offset offset = rank_ * shared_.trace.buffer_bytes();
    const Count bytes = checked_bytes(event.bytes);
    event.form == Form::blocking
        ? blocking(file, offset, shared_.received, bytes, MPI_BYTE, MPI_STATUS_IGNORE)
        : nonblocking(file, offset, shared_.received, bytes, MPI_BYTE, &request(event).handle);
  };
  if (event.verb == Verb::file_close) {
    MPI_File_close(&file);
  } else if (event.verb == Verb::file_sync) {
    MPI_File_sync(file);
  } else if (event.verb == Verb::file_read) {
    is_collective ? access(MPI_File_read_at_all_c, MPI_File_iread_at_all_c)
                  : access(MPI_File_read_at_c, MPI_File_iread_at_c);
  } else {
    is_collective ? access(MPI_File_write_at_all_c, MPI_File_iwrite_at_all_c)
                  : access(MPI_File_write_at_c, MPI_File_iwrite_at_c);
  }
}

}  // namespace tutti::player
