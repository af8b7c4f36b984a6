<root BTCPP_format="4" main_tree_to_execute="PickPlace">
  <BehaviorTree ID="PickPlace">
    <Sequence name="Trial">
      <MoveJoints name="GoHome"/>
      <Locate object="mallet" at="{mallet}" yaw="{yaw}"/>
      <Locate object="pad" at="{pad}"/>
      <Propose/>
      <Script code="arrived := false"/>
      <ForceSuccess name="Attempt">
        <Sequence name="Carry">
          <Pick at="{mallet}" yaw="{yaw}" offset="{along};{across};{up}" turn="{turn}"
                width="{width}" clearance="0.04" grasp="{grasp}"/>
          <Script code="x := pad[0]; y := pad[1]; z := mallet[2]"/>
          <Place at="{x};{y};{z}" grasp="{grasp}" clearance="0.04"/>
          <MoveJoints name="GoHome"/>
          <Locate object="mallet" at="{rest}"/>
          <InRegion at="{rest}" centre="{pad}" radius="{tolerance}" inside="{arrived}"/>
        </Sequence>
      </ForceSuccess>
      <OpenGripper/>
      <MoveJoints name="GoHome"/>
      <Score/>
      <Update/>
      <PutBack object="mallet"/>
    </Sequence>
  </BehaviorTree>
</root>
