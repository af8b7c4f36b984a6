<root BTCPP_format="4">
  <BehaviorTree ID="TableBalance">
    <Sequence name="Tilt">
      <Sequence name="ShowTable">
        <TakeHold/>
        <AskForTilt/>
        <LookAtTable picture="{before}"/>
      </Sequence>
      <Sequence name="ChooseAndMove">
        <Act observations="{before}" actions="{action}"/>
        <MoveTable action="{action}"/>
      </Sequence>
      <ForceSuccess name="IfThereIsAny">
        <Sequence name="Feedback">
          <FeedbackIsDue trials="{feedback_trials}"/>
          <ReadFace value="{face}"/>
        </Sequence>
      </ForceSuccess>
      <LookAtTable name="LookAgain" picture="{after}"/>
      <RewardTilt before="{before}" after="{after}" face="{face}" k="{k}" face_alone="{face_alone}" face_apart="{face_apart}" result="{result}"/>
      <Observe name="Update" observations="{before}" actions="{action}" result="{result}"/>
    </Sequence>
  </BehaviorTree>
</root>
