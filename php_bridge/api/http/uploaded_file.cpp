#include "php_bridge/api/http/uploaded_file.hpp"

#include "php_bridge/api/http/http_request_fields.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/objects.hpp"

#include <array>

namespace troupe::php {

#include <uploaded_file_arginfo.h>

namespace {

zend_class_entry* upload_class = nullptr;

/// The keys of an entry of `$_FILES`, and the properties that they fill.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> upload_fields{
    {{"name", "name"},
     {"type", "clientType"},
     {"size", "size"},
     {"tmp_name", "tmpPath"},
     {"tmp_name", "location"},
     {"error", "error"}}};

/// For a field such as `a[b][]`, each key of `entry` holds a tree of the same shape.
void collect_uploads(const owned& entry, owned& list) {
  for (const auto& field : upload_fields)
    if (!element(entry, field.first))
      return;
  owned errors{*element(entry, "error")};
  if (Z_TYPE_P(errors.get()) != IS_ARRAY) {
    auto upload = new_object(upload_class);
    for (const auto& [key, name] : upload_fields)
      set_property(upload, upload_class, name, owned{*element(entry, key)});
    check_exception();
    return list.append(std::move(upload));
  }
  iterate(errors.get(), [&](const zval* index, const zval* /*error*/) {
    const auto place = Z_TYPE_P(index) == IS_LONG ? std::to_string(Z_LVAL_P(index))
                                                  : std::string{view(Z_STR_P(index))};
    auto branch = owned::array();
    for (const auto& field : upload_fields)
      if (const auto* part = element(owned{*element(entry, field.first)}, place))
        branch.set(field.first, owned{*part});
    collect_uploads(branch, list);
  });
}

bool is_valid_upload(const zval* self) {
  const auto error = property(self, "error");
  return Z_LVAL_P(error.get()) == 0;
}

} // namespace

void register_uploaded_file() {
  upload_class =
      register_class_OxPHP_Http_UploadedFile(register_class_OxPHP_Http_UploadedFileInterface());
}

owned uploaded_files(request& from, const zend_string* field) {
  auto all = uploads_of(from);
  auto list = owned::array();
  if (!field)
    iterate(all.get(),
            [&](const zval*, const zval* entry) { collect_uploads(owned{*entry}, list); });
  else if (const auto* entry = element(all, view(field)))
    collect_uploads(owned{*entry}, list);
  return list;
}

ZEND_METHOD(OxPHP_Http_UploadedFile, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
}

TROUPE_GETTER(OxPHP_Http_UploadedFile, name, "name")
TROUPE_GETTER(OxPHP_Http_UploadedFile, clientType, "clientType")
TROUPE_GETTER(OxPHP_Http_UploadedFile, size, "size")
TROUPE_GETTER(OxPHP_Http_UploadedFile, tmpPath, "tmpPath")
TROUPE_GETTER(OxPHP_Http_UploadedFile, error, "error")

ZEND_METHOD(OxPHP_Http_UploadedFile, isValid) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_BOOL(is_valid_upload(ZEND_THIS)); });
}

ZEND_METHOD(OxPHP_Http_UploadedFile, type) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    auto found = is_valid_upload(ZEND_THIS)
                     ? call_function("mime_content_type", {*property(ZEND_THIS, "location").get()})
                     : owned{};
    if (Z_TYPE_P(found.get()) != IS_STRING)
      found = owned{"application/octet-stream"};
    found.move_to(return_value);
  });
}

ZEND_METHOD(OxPHP_Http_UploadedFile, moveTo) {
  zend_string* path = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "P", &path) == SUCCESS)
    native([&] {
      owned target{view(path)};
      auto moved = call_function("move_uploaded_file",
                                 {*property(ZEND_THIS, "tmpPath").get(), *target.get()});
      if (Z_TYPE_P(moved.get()) == IS_TRUE)
        set_property(owned{*ZEND_THIS}, upload_class, "location", std::move(target));
      moved.move_to(return_value);
    });
}

} // namespace troupe::php
