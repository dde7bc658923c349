#include "front/named.hpp"

namespace tutti::front {

void refuse_number(ErrorClass error_class, const char* name, Count value, const char* requirement) {
  fail(error_class, "{} is {}, but must {}", name, value, requirement);
}

void refuse_null(const char* name) { fail(ErrorClass::arg, "{} is a null pointer", name); }

std::string_view checked_text(Named<const char*> text, ErrorClass error_class, std::size_t shortest,
                              std::size_t longest) {
  if (text.value == nullptr) fail(error_class, "{} is a null pointer", text.name);
  const std::string_view view = text.value;
  if (view.size() < shortest || view.size() > longest) {
    fail(error_class, "{} has {} characters, but must have from {} to {}", text.name, view.size(),
         shortest, longest);
  }
  return view;
}

}  // namespace tutti::front
