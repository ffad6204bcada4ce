/** Measures Onceguard beside plain JDBC on real servers. Only ratios from one run mean anything. */
@NullMarked
package dev.onceguard.benchmarks;

import org.jspecify.annotations.NullMarked;
