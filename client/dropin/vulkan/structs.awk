# Reads the preprocessed vulkan_core.h, and prints a row of chain.c's table for each struct that has
# an sType. The name of a struct and that of its sType differ only in case and underscores.

$1 ~ /^VK_STRUCTURE_TYPE_/ {
	letters = "VK" substr($1, length("VK_STRUCTURE_TYPE_"))
	gsub(/_/, "", letters)
	types[letters] = $1
}

$1 == "typedef" && $2 == "struct" && $4 == "{" { name = $3; members = booleans = 0; next }

name && $1 == "}" {
	features = name ~ /Features/ && booleans == members - 2 ? booleans : 0
	if (toupper(name) in types)
		printf "{ %s, sizeof(%s), %d },\n", types[toupper(name)], name, features
	name = ""
	rows++
}

name && NF { members++; booleans += $1 == "VkBool32" }

END { exit rows == 0 }
