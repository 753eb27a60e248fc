"""What the scan of a VCF reports. It is apart from the kernel, so that importing it does not import numba."""

OK, COLUMNS, BAD_CALL, POLYPLOID, SECOND_HEADER, BAD_NUMBER = range(6)  # how a scan ends
MULTIALLELIC, NO_GT, HAPLOID, DIPLOID, NOT_SNP, FAILED = (1 << bit for bit in range(6))  # a site's flags
