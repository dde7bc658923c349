#include "host/network/fabric/accesses.hpp"

#include <algorithm>
#include <cstring>

#include "base/memcheck.hpp"

namespace tutti::host::network::fabric {
namespace {

// In the order of RemoteMemory's enumerations.
constexpr std::array datatypes{FI_INT8,   FI_UINT8, FI_INT16,  FI_UINT16, FI_INT32,
                               FI_UINT32, FI_INT64, FI_UINT64, FI_FLOAT,  FI_DOUBLE};
constexpr std::array datatype_sizes{1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
constexpr std::array atomic_operations{FI_ATOMIC_READ, FI_ATOMIC_WRITE, FI_CSWAP, FI_SUM, FI_PROD,
                                       FI_MIN,         FI_MAX,          FI_LAND,  FI_LOR, FI_LXOR,
                                       FI_BAND,        FI_BOR,          FI_BXOR};

/// The target has refused the access, as opposed to being out of reach.
bool is_denial(int error) { return error == FI_EACCES || error == FI_ENOKEY || error == FI_EINVAL; }

}  // namespace

Accesses::Accesses(Port& port, Directory& directory)
    : port_(port),
      directory_(directory),
      bounces_(new std::array<Bounce, most_at_once>),
      bounce_memory_(
          port.register_buffers(std::as_bytes(std::span(*bounces_)), FI_READ | FI_WRITE)) {
  static_assert(datatypes.size() == type_count && atomic_operations.size() == operation_count);
  for (int type = 0; type < type_count; ++type) {
    for (int operation = 0; operation < operation_count; ++operation) {
      // The first half of a bounce buffer is for the operands, and the second for the result.
      const std::size_t room = bounce_bytes / (atomic_operations[operation] == FI_CSWAP ? 4 : 2);
      longest_updates_[type][operation] = static_cast<Count>(std::min(
          room / datatype_sizes[type], port.longest_update(datatypes[type], datatype_sizes[type],
                                                           atomic_operations[operation])));
    }
  }
  for (std::size_t index = 0; index < most_at_once; ++index) {
    all_[index].kind = Operation::Kind::access;
    all_[index].bounce = (*bounces_)[index].bytes.data();
    spare_.push_back(&all_[index]);
  }
}

Count Accesses::size_of(Remote::Type type) { return datatype_sizes[static_cast<int>(type)]; }

std::span<std::byte> Accesses::Access::piece() const {
  const std::size_t longest =
      memory ? peer->piece_bytes : std::min(bounce_bytes, peer->piece_bytes);
  return request.data.subspan(done, std::min(longest, request.data.size() - done));
}

Atomic Accesses::atomic_of(const Access& access) {
  const Request& request = access.request;
  const fi_op operation = atomic_operations[static_cast<int>(request.operation)];
  const bool fetches =
      !request.data.empty() || operation == FI_CSWAP || operation == FI_ATOMIC_READ;
  return {.type = datatypes[static_cast<int>(request.type)],
          .operation = operation,
          .count = static_cast<std::size_t>(request.count),
          .operand = access.bounce,
          .expected = access.bounce + request.count * size_of(request.type),
          .result = fetches ? access.bounce + bounce_bytes / 2 : nullptr};
}

void Accesses::fill_bounce(const Access& access) {
  const Request& request = access.request;
  if (request.kind == Request::Kind::put && !access.memory) {
    std::memcpy(access.bounce, access.piece().data(), access.piece().size());
  } else if (request.kind == Request::Kind::update &&
             request.operation != Remote::Operation::read) {
    const int operands = request.operation == Remote::Operation::compare_and_swap ? 2 : 1;
    std::memcpy(access.bounce, request.operand, operands * request.count * size_of(request.type));
  }
}

bool Accesses::start(Peer& peer, const Request& request) {
  const bool is_update = request.kind == Request::Kind::update;
  TUTTI_ASSERT(!is_update || request.count <= longest_update(request.type, request.operation));
  if (is_update ? request.count == 0 : request.data.empty()) {
    outcomes_.push_back({request.completion, true});
    return true;
  }
  if (spare_.empty()) return false;
  Access& access = *spare_.back();
  spare_.pop_back();
  access.peer = &peer;
  access.request = request;
  access.done = 0;
  if (!is_update && request.data.size() > bounce_bytes) {
    access.memory =
        port_.try_register(request.data, request.kind == Request::Kind::put ? FI_WRITE : FI_READ);
  }
  ++peer.operations;
  fill_bounce(access);
  if (!try_start(access)) refused_.push_back(&access);
  return true;
}

void Accesses::retry() {
  refused_.remove_if([this](Access* access) { return try_start(*access); });
}

bool Accesses::try_start(Access& access) {
  const Request& request = access.request;
  const RemoteAddress place{*access.peer->address, request.place.key.key,
                            request.place.key.address + request.place.offset + access.done};
  const Registration& memory = access.memory ? *access.memory : bounce_memory_;
  const std::span data =
      access.memory ? access.piece() : std::span(access.bounce, access.piece().size());
  int error = 0;
  switch (request.kind) {
    case Request::Kind::put: error = port_.put(place, data, memory, access); break;
    case Request::Kind::get: error = port_.get(place, data, memory, access); break;
    case Request::Kind::update:
      error = port_.update(place, atomic_of(access), memory, access);
      break;
  }
  if (error == FI_EAGAIN) return false;
  if (error == 0) {
    access.peer->on_post();
  } else {
    finish(access, error);
  }
  return true;
}

void Accesses::on_completion(const Completion& completion) {
  auto& access = static_cast<Access&>(*completion.operation);
  const Request& request = access.request;
  --access.peer->posted;
  access.peer->has_moved = true;
  if (completion.error != 0) return finish(access, completion.error);
  if (request.kind == Request::Kind::update) {
    std::copy_n(access.bounce + bounce_bytes / 2, request.data.size(), request.data.data());
    access.done = request.data.size();
  } else {
    const std::span piece = access.piece();
    if (request.kind == Request::Kind::get && !access.memory) {
      std::memcpy(piece.data(), access.bounce, piece.size());
    }
    access.done += piece.size();
  }
  if (access.done == request.data.size()) return finish(access, 0);
  fill_bounce(access);
  if (!try_start(access)) refused_.push_back(&access);
}

void Accesses::finish(Access& access, int error) {
  if (error != 0 && !is_denial(error)) {
    directory_.give_up_on(access.peer->id, port_.describe(error));
  }
  const Request& request = access.request;
  if (request.kind != Request::Kind::put) mark_initialised(request.data.data(), access.done);
  --access.peer->operations;
  access.memory.reset();
  spare_.push_back(&access);
  outcomes_.push_back({request.completion, error == 0});
}

}  // namespace tutti::host::network::fabric
