// The recursive-descent parsers of a script's statements. Each starts just after the statement's
// first keyword, and looks names up in `script`, which holds the statements parsed so far.
#pragma once

#include "amber/model/script.h"
#include "amber/parse/reader.h"

namespace genvk::amber {

Structure parse_struct(Reader& reader, const Script& script);
Buffer parse_buffer(Reader& reader, const Script& script);
Buffer parse_image(Reader& reader, const Script& script);
Sampler parse_sampler(Reader& reader, const Script& script);
Pipeline parse_pipeline(Reader& reader, const Script& script);
Pipeline parse_derived_pipeline(Reader& reader, const Script& script);

/// Parses RUN, COPY, EXPECT or REPEAT. Unlike the others it starts at the keyword, and it returns
/// nothing if the keyword is none of these.
std::optional<Command> parse_command(Reader& reader, const Script& script);

/// Replaces the buffer's FILL or SERIES_FROM pattern, if it has one, with bytes.
void expand_pattern(Buffer& buffer);

/// Fills a buffer from "DATA ... END", "SIZE n FILL x" or any other initializer.
void parse_contents(Reader& reader, Buffer& buffer);

/// Parses a statement of a PIPELINE that only an OpenCL kernel has, if the next is one.
bool parse_kernel_statement(Reader& reader, KernelCall& call);
/// Parses what follows the KERNEL of a BIND, and gives that argument the value.
void parse_bound_argument(Reader& reader, KernelCall& call, decltype(ArgumentValue::value) value);

}  // namespace genvk::amber
