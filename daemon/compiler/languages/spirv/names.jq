# Turns one of SPIR-V's grammars into rows of C: kind, value, name.
def row($kind; $value; $name): "{ \"\($kind)\", \($value), \"\($name)\" },";

(.instructions[] | row($kind; .opcode; .opname)),
(.operand_kinds[]? | .kind as $kind | .enumerants[]? | row($kind; .value; .enumerant))
