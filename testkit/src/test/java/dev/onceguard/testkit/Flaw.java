package dev.onceguard.testkit;

/** Mistakes that authors of stores make, each with the test of the contract that has to catch it. */
enum Flaw {
    CHECK_THEN_WRITE("oneRacerWinsAFreshKey"),
    COMPLETE_UNFENCED("staleOwnerCannotTouchItsSuccessor"),
    FAIL_UNFENCED("staleOwnerCannotTouchItsSuccessor"),
    RENEW_UNFENCED("staleOwnerCannotTouchItsSuccessor"),
    CASE_FOLDED_IDS("idsThatDifferOnlyAsTextWouldIgnoreStayApart"),
    HALF_IDS("idsThatDifferInOneBitStayApart"),
    TOKENS_OF_32_BITS("everyBitOfTheTokenCounts"),
    FINGERPRINT_IGNORED_IN_PROGRESS("anotherPayloadIsAMismatchInEveryState"),
    RESULTS_CUT_AT_64_KIB("mebibyteResultIsKeptWhole"),
    RESULTS_AS_TEXT("resultsAndStepsMayHoldAnyByte"),
    EXPIRED_COUNTS_UNTIL_PURGED("expiredRecordCountsAsAbsentBeforeAnyPurge"),
    PURGE_TAKES_LIVE_RECORDS("purgeLeavesLiveAndReclaimedRecords"),
    PURGE_UNBOUNDED("purgeTakesExpiredRecordsUpToItsLimit"),
    FAIL_UNDOES_COMPLETION("completedRecordCannotBeFailedOrRenewed"),
    RENEW_ERASES_STEPS("nextAttemptInheritsTheLatestSteps"),
    REMOVE_IGNORES_LEASE("removalIsRefusedWhileTheLeaseRuns"),
    BATCH_ANSWERS_IN_ID_ORDER("batchOfClaimsGetsEachItsOwnAnswer");

    final String caughtBy;

    Flaw(String caughtBy) {
        this.caughtBy = caughtBy;
    }
}
