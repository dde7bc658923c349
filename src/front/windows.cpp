#include "front/windows.hpp"

#include "runtime/error_handling.hpp"

namespace tutti::front {
namespace {

using datatype::ReceiveBuffer;
using datatype::SendBuffer;
using rma::Flavour;
using rma::OperationRequest;
using rma::Place;
using rma::Recipe;

Ref<Window> make_window(Call& call, Communicator& comm, Flavour flavour, rma::Extent own,
                        const comm::Info* info) {
  call.begin_collective(collective::Kind::win_create, comm);
  runtime::Rank& rank = call.rank();
  rank.registry<Window>().table().reserve();
  Ref<Window> made = make_ref<Window>(comm, flavour, own, info,
                                      rank.predefined<comm::ErrorHandler>(runtime::row_for(
                                          comm::ErrorHandler::Kind::errors_are_fatal)),
                                      rank.leniency());
  if (call.inspection() != nullptr) inspect_window(*call.inspection(), comm, *made);
  return made;
}

/// Runs `operation`, which takes a OperationRequest or null, and returns the request of the form.
template <class Body>
Ref<Request> perform(Form form, Window& win, Body operation) {
  if (form == Form::blocking) {
    operation(nullptr);
    return nullptr;
  }
  const Ref<OperationRequest> request = win.make_request();
  request->set_owner(win);
  operation(request.get());
  win.pace_request();
  return request;
}

/// Programs mix names such as MPI_LONG and MPI_INT64_T, and signed with unsigned, which is
/// harmless.
[[gnu::noinline]] void check_other_elements(const Datatype& type, const char* name,
                                            const Recipe& recipe, const Leniency& leniency,
                                            Habit as_bytes) {
  const auto is_real = [](const datatype::BasicInfo& info) {
    return info.format >= datatype::Format::float16;
  };
  const datatype::BasicInfo& given = datatype::info(type.shape().basic);
  const datatype::BasicInfo& wanted = datatype::info(recipe.basic);
  if (type.basic() && given.size == wanted.size &&
      (given.format == wanted.format || (!is_real(given) && !is_real(wanted)))) {
    return;
  }
  constexpr const char* refusal = "{} is {}, but must be made of {} as target_datatype is";
  if (type.basic() != datatype::Basic::byte)
    fail(ErrorClass::type, refusal, name, type.description(), wanted.name);
  leniency.tolerate(as_bytes, ErrorClass::type, refusal, name, type.description(), wanted.name);
}

[[gnu::always_inline]] inline void check_same_elements(const Datatype& type, const char* name,
                                                       const Recipe& recipe,
                                                       const Leniency& leniency, Habit as_bytes) {
  if (type.size() == 0 || type.basic() == recipe.basic ||
      recipe.operation == op::Builtin::replace || recipe.only_reads()) {
    return;
  }
  check_other_elements(type, name, recipe, leniency, as_bytes);
}

void require_element(const void* address, const char* name) {
  if (is_ordinary(address)) return;
  fail(ErrorClass::buffer, "{} is {}, but must point to an element", name,
       address == nullptr ? "null" : "MPI_IN_PLACE");
}

/// Any predefined operation suits no elements: bindings pass MPI_SUM on MPI_BYTE for an empty
/// buffer.
Recipe recipe_for(const Operation& operation, const Place& target, const Window& win) {
  const std::optional<op::Builtin> builtin = operation.builtin();
  if (builtin && target.bytes() == 0)
    return {.operation = *builtin, .basic = datatype::Basic::byte};
  return Recipe::of(operation, target.type, "target_datatype", win.leniency());
}

}  // namespace

void refuse_target(const char* name, int rank, const Window& window) {
  fail(ErrorClass::rank, "{} is {}, but {} has ranks 0 to {}", name, rank,
       window.name().empty() ? "the window" : window.name(), window.size() - 1);
}

void refuse_freed(const char* name, const Window& window) {
  fail(ErrorClass::win, "{} is {:#x}, and that window is freed already", name, window.handle());
}

void Assertions::refuse(unsigned forbidden) {
  constexpr std::array<const char*, 5> names{"NOCHECK", "NOSTORE", "NOPUT", "NOPRECEDE",
                                             "NOSUCCEED"};
  fail(ErrorClass::assert, "assert has MPI_MODE_{}, which is not for this call",
       names[static_cast<std::size_t>(std::countr_zero(forbidden))]);
}

Ref<Window> win_create(Call& call, void* base, Count size, Count unit, const comm::Info* info,
                       Communicator& comm) {
  return make_window(call, comm, Flavour::created, {static_cast<std::byte*>(base), size, unit},
                     info);
}

AllocatedWindow win_allocate(Call& call, Count size, Count unit, const comm::Info* info,
                             Communicator& comm) {
  const Ref<Window> win = make_window(call, comm, Flavour::allocated, {nullptr, size, unit}, info);
  return {win->own().base, win};
}

AllocatedWindow win_allocate_shared(Call& call, Count size, Count unit, const comm::Info* info,
                                    Communicator& comm) {
  const Ref<Window> win = make_window(call, comm, Flavour::shared, {nullptr, size, unit}, info);
  return {win->own().base, win};
}

Ref<Window> win_create_dynamic(Call& call, const comm::Info* info, Communicator& comm) {
  return make_window(call, comm, Flavour::dynamic, {}, info);
}

void win_free(Call& call, Window& win) {
  call.keep_and_report_to(&win);
  win.release_forgotten_locks();
  win.check_closed();
  if (call.endpoint().settings().check && win.awaits_fence()) {
    fail(ErrorClass::rma_sync,
         "this rank has accessed the window since its last MPI_Win_fence, and no fence has closed "
         "that epoch");
  }
  win.attributes().clear(win.handle());
  call.free(win, "win");
  inspect_action(call, Verb::win_free, win);
  win.free();
}

Ref<Keyval> win_create_keyval(Call& /*call*/, CopyFunction copy, DeleteFunction erase,
                              void* extra_state) {
  return make_ref<Keyval>(comm::OwnerKind::window,
                          Keyval::Callbacks{copy.copying, copy.function, copy.trampoline,
                                            erase.function, erase.trampoline, extra_state});
}

void win_free_keyval(Call& call, const Keyval& keyval) {
  keyval.check_suits(comm::OwnerKind::window);
  call.free(keyval, "win_keyval");
}

void win_set_attr(Call& call, Window& win, const Keyval& keyval, void* value) {
  call.keep_and_report_to(&win);
  win.attributes().set(win.handle(), *Ref(&keyval), value);
}

void win_delete_attr(Call& call, Window& win, const Keyval& keyval) {
  call.keep_and_report_to(&win);
  win.attributes().erase(win.handle(), *Ref(&keyval));
}

void win_call_errhandler(Call& call, const Window& win, runtime::ErrorCode code) {
  const runtime::ErrorCodes& codes = call.rank().error_codes();
  std::string message = fmt::format("errorcode is {}", code);
  if (codes.exists(code) && !codes.text_of(code).empty()) {
    message.append(", \"").append(codes.text_of(code)).append("\"");
  }
  runtime::raise_error(call.rank(), &win, call.name(), code, message);
}

Ref<Request> request_put(const SendBuffer& origin, const Place& target, Window& win) {
  return perform(Form::nonblocking, win,
                 [&](OperationRequest* request) { win.put(origin, target, request); });
}

Ref<Request> request_get(const ReceiveBuffer& origin, const Place& target, Window& win) {
  return perform(Form::nonblocking, win,
                 [&](OperationRequest* request) { win.get(origin, target, request); });
}

Ref<Request> accumulate_slowly(Form form, const Data<const void>& origin, const Place& target,
                               const Operation& operation, Window& win) {
  const Recipe recipe = recipe_for(operation, target, win);
  if (recipe.only_reads()) {
    fail(ErrorClass::op, "op is MPI_NO_OP, which only the calls that fetch accept");
  }
  if (target.bytes() > 0)
    check_same_elements(origin.type, "origin_datatype", recipe, win.leniency(),
                        Habit::accumulating_from_bytes);
  const rma::Update update(recipe, &operation);
  return perform(form, win, [&](OperationRequest* request) {
    win.accumulate(origin.buffer(), nullptr, target, update, request);
  });
}

Ref<Request> get_accumulate(Call& call, Form form, const DataArgument<const void>& origin,
                            const Data<void>& result, const Place& target,
                            const Operation& operation, Window& win) {
  const Recipe recipe = recipe_for(operation, target, win);
  inspect_access(call, Verb::get_accumulate, form, target, win, recipe.only_reads());
  SendBuffer operand;
  if (!recipe.only_reads()) {
    const Data<const void> data = checked(call, origin);
    if (target.bytes() > 0)
      check_same_elements(data.type, "origin_datatype", recipe, win.leniency(),
                          Habit::accumulating_from_bytes);
    operand = data.buffer();
  }
  if (target.bytes() > 0)
    check_same_elements(result.type, "result_datatype", recipe, win.leniency(),
                        Habit::fetching_into_bytes);
  const ReceiveBuffer fetched = result.buffer();
  const rma::Update update(recipe, &operation);
  return perform(form, win, [&](OperationRequest* request) {
    win.accumulate(operand, &fetched, target, update, request);
  });
}

void fetch_and_op_slowly(const void* origin, void* result, const Place& target,
                         const Operation& operation, Window& win) {
  if (!target.type.predefined()) {
    constexpr const char* refusal =
        "datatype is {}, but must be predefined; use MPI_Get_accumulate";
    if (!rma::is_single_element(target.type))
      fail(ErrorClass::type, refusal, target.type.description());
    win.leniency().tolerate(Habit::atomic_on_any_element, ErrorClass::type, refusal,
                            target.type.description());
  }
  const Recipe recipe = Recipe::of(operation, target.type, "datatype", win.leniency());
  if (target.rank == no_process) return;
  if (!recipe.only_reads()) require_element(origin, "origin_addr");
  require_element(result, "result_addr");
  const auto fetched = ReceiveBuffer::of(result, 1, target.type);
  win.accumulate(recipe.only_reads() ? SendBuffer() : SendBuffer::of(origin, 1, target.type),
                 &fetched, target, rma::Update(recipe, &operation), nullptr);
}

void compare_and_swap_slowly(const void* origin, const void* compare, void* result,
                             const Place& target, Window& win) {
  const Recipe recipe = Recipe::of_comparison(target.type, win.leniency());
  if (target.rank == no_process) return;
  require_element(origin, "origin_addr");
  require_element(compare, "compare_addr");
  require_element(result, "result_addr");
  const Count bytes = target.type.size();
  std::array<std::byte, 2 * datatype::size_of(datatype::Format::int128)> operand{};
  datatype::pack(SendBuffer::raw(origin, bytes), operand.data());
  datatype::pack(SendBuffer::raw(compare, bytes), operand.data() + bytes);
  const auto fetched = ReceiveBuffer::raw(result, bytes);
  win.accumulate(SendBuffer::raw(operand.data(), 2 * bytes), &fetched, target,
                 rma::Update(recipe, nullptr), nullptr);
}

static_assert(1 << Assertions::no_check == replay::flag::no_check &&
              1 << Assertions::no_precede == replay::flag::no_precede &&
              1 << Assertions::no_succeed == replay::flag::no_succeed);

void fence_window(Assertions assertions, Window& win) {
  using enum Assertions::Flag;
  assertions.allow_only({no_store, no_put, no_precede, no_succeed});
  win.fence(assertions.has(no_succeed), assertions.has(no_precede));
}

void win_post(Call& call, const Group& origins, Assertions assertions, Window& win) {
  using enum Assertions::Flag;
  assertions.allow_only({no_check, no_store, no_put});
  win.post(origins, assertions.has(no_check));
  if (call.inspection() != nullptr) {
    inspect_epoch(*call.inspection(), Verb::win_post, win, origins, assertions.flags);
  }
}

void win_start(Call& call, const Group& targets, Assertions assertions, Window& win) {
  assertions.allow_only({Assertions::no_check});
  win.start(targets, assertions.has(Assertions::no_check));
  if (call.inspection() != nullptr) {
    inspect_epoch(*call.inspection(), Verb::win_start, win, targets, assertions.flags);
  }
}

}  // namespace tutti::front
