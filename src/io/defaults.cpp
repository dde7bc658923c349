#include "io/defaults.hpp"

namespace tutti::io {

// All hosts of a job store numbers alike, so "internal" need convert nothing.
Defaults::Defaults(Ref<const comm::ErrorHandler> error_handler, Checker checker)
    : ErrorOwner(comm::OwnerKind::file, std::move(error_handler)),
      checker_(std::move(checker)),
      representations_{make_ref<Representation>("native"), make_ref<Representation>("internal"),
                       make_external32()} {}

const Representation* Defaults::find(std::string_view name) const {
  // Fortran programs often shout.
  if (name == "NATIVE") name = "native";
  if (name == "INTERNAL") name = "internal";
  if (name == "EXTERNAL32") name = "external32";
  for (const Ref<const Representation>& representation : representations_) {
    if (representation->name() == name) return representation.get();
  }
  return nullptr;
}

void Defaults::add(Ref<const Representation> representation) {
  if (find(representation->name()) != nullptr) {
    fail(ErrorClass::dup_datarep, "datarep is '{}', which is registered already",
         representation->name());
  }
  representations_.push_back(std::move(representation));
}

}  // namespace tutti::io
