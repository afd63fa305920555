"""PTX's spcompress and spdecompress, and LLVM's verifier for them (llvm-project PR 221751)."""
